#include <fmt/core.h>

#include "tests/support/paths.hpp"
#include "tests/support/slurm_cluster.hpp"

namespace faust::test {
namespace {

using Pools = slurm_cluster;
using LongPools = slurm_cluster;

// First day 6
TEST_F(Pools, ABacklogBringsAllocationsUpOutlivesOneAndLeavesTheQueueEmpty) {
  start_with_head("n1:2 n2:2 n3:2");
  const auto* knock = "timeout 0.5 bash -c ': </dev/tcp/here/9' 2>/dev/null || echo $?";
  EXPECT_EQ(ok_on("head", knock) + " " + ok_on("n1", knock), "1 124") << "refused, and lost";
  EXPECT_EQ(ok("faust pool add slurm --via head -t 10m --max-nodes 2 --idle 1s"),
            "slurm: up to 2 nodes via head, for 10m at a time, as the backlog needs them");
  EXPECT_EQ(queue(), "");
  ok(
      fmt::format("faust submit -J work --array 1-12 --out 'part-{{}}' --shell -- "
                  "'{}; head -c 100000 /dev/urandom >part-{{}}; seq 100000'",
                  cluster_gate()));
  eventually("both nodes to be full", [&] { return shown("work", "counts/running") == "4"; });
  EXPECT_EQ(queue(), "1 2");
  EXPECT_THAT(ok("faust why work"), HasSubstr("pool slurm has all of its 2 nodes"));

  ok_on("head", "scancel 1");
  eventually("another to take its place",
             [&] { return queue() == "2 3" && shown("work", "counts/running") == "4"; });
  open_cluster_gate();
  ok("faust wait work");
  await_empty_queue();
  await_pool("state", "idle");
  EXPECT_EQ(queue("%i:%T", "-t all"), "1:CANCELLED 2:COMPLETED 3:COMPLETED");
  EXPECT_EQ(sql("select count(*) from faust.attempt where cause not in ('success', 'preempted')"),
            "0");
  EXPECT_EQ(ok("faust host ls | cut -d' ' -f1 | xargs"), "NAME head");
  // The nodes are gone, and their head has their logs and files.
  ok("faust logs work.7 | cmp - <(seq 100000); faust fetch work");
  EXPECT_EQ(ok("cat part-* | wc -c"), "1200000");
  EXPECT_EQ(ok(fmt::format("ls '{}'/faust/agents/*/allocations", shared().string())), "");
}

// B1, B6
TEST_F(Pools, NothingIsAskedForWhatFitsNoPoolAndNoTaskStartsWithoutItsTime) {
  start_with_head("n1");
  wrap("sbatch");
  ok("faust pool add slurm --via head -t 10m --max-nodes 1");
  ok(R"(faust submit -J wide -c 5 true; faust submit -J large --mem 3GB true; faust submit -J gpu --gpus 1 true
        faust submit -J long --estimate 11m true; faust submit -J picky --requirements HasMatlab true
        faust submit -J many --gang 5 true)");
  EXPECT_THAT(ok("faust why wide"),
              AllOf(HasSubstr("fits no host"), HasSubstr("pool slurm has 4 cores")));
  EXPECT_THAT(ok("faust why large"), HasSubstr("pool slurm has 2.1GB of memory"));
  EXPECT_THAT(ok("faust why gpu"), HasSubstr("pool slurm has 0 GPUs"));
  EXPECT_THAT(ok("faust why long"),
              HasSubstr("it needs 11m at a stretch, and pool slurm has 9m29s"));
  EXPECT_THAT(ok("faust why picky"), HasSubstr("`HasMatlab` rules out pool slurm"));
  EXPECT_THAT(ok("faust why many"),
              HasSubstr("it takes 2 nodes of pool slurm, whose --max-nodes is 1"));

  // A reservation's submission shows that the head has seen all those.
  ok("faust pool add slurm --via head -t 1m --nodes 1");
  ok("faust pool add slurm --via head -t 10m --max-nodes 1; faust submit -J middling --estimate 5m "
     "true");
  EXPECT_EQ(ok("faust run --estimate 10s --shell -- 'echo $FAUST_HOST'"), "n1.1");
  EXPECT_EQ(calls_of("sbatch"), 1);
  EXPECT_EQ(shown("middling"), "pending");
  EXPECT_THAT(ok("faust why middling"), HasSubstr("waiting for an allocation"));
  // The plan has it wait for the node's next allocation.
  EXPECT_GT(std::stod(field_of(ok("faust plan middling --json"), "tasks/0/start_s")), 40);
  ok_on("head", "scancel 1");
  ok("faust wait middling");
  EXPECT_EQ(shown("middling", "host"), "n1.2");
}

// B7
TEST_F(Pools, NodesOfferWhatIsGrantedAndNothingOfAnOuterJobReachesThem) {
  start_slurm("n1:8:4 n2:8:4");
  ok_on("head",
        "echo 'export SLURM_JOB_ID=77 SLURM_MEM_PER_NODE=9 SLURM_STALE=yes SLURM_CPUS_PER_TASK=1 "
        "SQUEUE_PARTITION=short CUDA_VISIBLE_DEVICES=7 KEPT=yes' >>.bashrc");
  add_head();
  ok("faust pool add slurm --via head --nodes 2 -t 5m -- --ntasks-per-node=3 -c 2 "
     "--mem-per-cpu=50M --gres=gpu:2");
  await_pool("allocations/0/hosts", R"(["n1.1","n2.1"])");
  for (const auto* node : {"n1.1", "n2.1"}) {
    EXPECT_EQ(listed(node, "cores") + " " + listed(node, "memory") + " " + listed(node, "gpus"),
              "6 314572800 2");
    EXPECT_EQ(listed(node, "pool"), "slurm");
  }
  EXPECT_EQ(ok("faust run --on n2.1 --gpus 2 --shell -- "
               "'echo $SLURM_JOB_ID $CUDA_VISIBLE_DEVICES $KEPT "
               "${SLURM_STALE-}${SLURM_PROCID-}${SLURM_MEM_PER_NODE-}'"),
            "1 0,1 yes");
  EXPECT_EQ(ok("faust pool rm slurm"), "removed slurm");
  EXPECT_EQ(queue(), "");
  EXPECT_EQ(ok("faust pool ls --json"), "[]");
}

TEST_F(LongPools, AnMpiJobGetsAllItsNodesInOneAllocation) {
  start_with_head("n1:2 n2:2 n3:2");
  ok("faust pool add slurm --via head --max-nodes 3");
  EXPECT_EQ(
      ok(fmt::format("'{}/examples/heat/run' \"$(command -v heat)\" 1", source_folder().string())),
      "--comm-ratio 1: equal to the serial result, on n1.1 n1.1 n2.1 n2.1");
  EXPECT_EQ(queue("%i:%D"), "1:2");
  ok("faust down");
  EXPECT_EQ(queue(), "");
}

// First day 5 and 6
TEST_F(LongPools, WithTheStoreOnTheHeadAllocationsComeAndGoWhileTheLaptopIsClosed) {
  start_slurm("n1");
  ok_on("head", fmt::format("echo export FAUST_HOME={}/faust >>.bashrc", shared().string()));
  ok("faust up --cores 0 --on head; faust pool add slurm --via head --idle 1s");
  close_gate_on("head");
  ok("faust host add head --cores 1; faust submit -J first --on head --shell -- 'flock -s ~/gate "
     "true'");
  ok("faust submit -J second --on slurm --after first --shell -- 'echo $FAUST_HOST'");
  cut(here);
  open_gate_on("head");
  eventually("an allocation to come and go", [&] { return queue("%T", "-t all") == "COMPLETED"; });
  restore(here);
  EXPECT_EQ(ok("faust logs second"), "n1.1");
}

TEST_F(LongPools, EachTaskOrGangCanBeABatchJobOfItsOwn) {
  start_slurm("n1 n2");
  add_head(R"(><queue name="q" system="slurm" partition="main"/></host>)");
  EXPECT_THAT(sh("faust submit --batch r true").err, HasSubstr(R"(no pool is named "r")"));
  ok("faust submit -J ordinary true");
  EXPECT_EQ(ok("faust run --batch q --array 1-3 -c 2 --mem 300MiB -t 2m --shell -- "
               "'echo $SLURM_JOB_ID $SLURM_CPUS_ON_NODE $SLURM_MEM_PER_NODE' | sort | xargs"),
            "1 2 300 2 2 300 3 2 300");
  EXPECT_EQ(ok("faust run --batch q --gang 6 --shell -- 'echo $SLURM_JOB_ID' | xargs"),
            "4 4 4 4 4 4");
  await_empty_queue();
  EXPECT_EQ(queue("%l:%D:%C", "-t all"), "3:00:1:2 3:00:1:2 3:00:1:2 1:00:00:2:6");
  EXPECT_THAT(ok("faust why ordinary"), HasSubstr("pool q asks for no nodes by itself"));
}

TEST_F(LongPools, HTCondorsGridUniverseMakesBatchJobsAndItsFilesComeHome) {
  start_slurm("n1");
  add_head(R"(><queue name="q" system="slurm" partition="main"/></host>)");
  write("job.sub",
        "universe = grid\ngrid_resource = batch slurm\nbatch_queue = main\nrequest_cpus = 2\n"
        "shell = echo $SLURM_CPUS_ON_NODE >cpus\nqueue\n");
  EXPECT_EQ(ok("faust run job.sub; cat cpus"), "2");
  await_empty_queue();
}

TEST_F(LongPools, TheClustersNodesAreCountedAgainWhenOwnAllocationsComeAndGo) {
  start_with_head("n1 n2");
  ok("faust pool add slurm --via head -t 10m --max-nodes 1 --idle 1s");
  await_pool("queue/nodes_busy", "0");
  ok(fmt::format("faust submit --shell -- '{}'", cluster_gate()));
  await_pool("queue/nodes_busy", "1");
  open_cluster_gate();
  await_pool("queue/nodes_busy", "0");
  EXPECT_THAT(ok("faust pool ls"),
              testing::ContainsRegex("0 busy, 0 down, 0 queued \\([0-9]+s ago\\)"));
}

TEST_F(LongPools, NodesHaveTheFunctionsThatTheHeadsLoginExports) {
  start_slurm("n1");
  ok_on("head", "echo 'greet() { echo hello; }; export -f greet' >>.bashrc");
  add_head();
  ok("faust pool add slurm --via head -t 10m --max-nodes 1");
  EXPECT_EQ(ok("faust run -- bash -c greet"), "hello");
}

TEST_F(LongPools, AQueueInAHostFileIsWatchedAndUsed) {
  start_slurm("n1 n2 n3");
  ok_on("head", "scontrol update nodename=n3 state=down reason=broken", "root");
  ok_on("head", "sbatch -w n2 -o /dev/null --wrap 'sleep 600'; sbatch -H -N 2 --wrap true");
  eventually("the other job to run", [&] { return queue("%T") == "RUNNING PENDING"; });
  add_head(R"(><attribute name="HasMatlab" value="true"/>
      <queue name="brief" system="slurm" partition="short" nodes="1" walltime="90s" idle="1s" cores="2" arguments="--comment 'a b'"/>
      <queue name="usual" system="slurm"/></host>)");
  eventually("the queues' state", [&] { return listed("head", "queues/1/nodes_total") == "3"; });
  EXPECT_EQ(
      listed("head", "queues/1"),
      R"({"name":"usual","nodes_busy":1,"nodes_down":1,"nodes_queued":2,"nodes_total":3,"pool":"usual","wait_s":null})");
  EXPECT_EQ(ok("faust run --on brief --requirements 'HasMatlab && Pool == \"brief\"' --shell -- "
               "'squeue -h -j $SLURM_JOB_ID -o \"%P %C %l %k\"'"),
            "short 2 2:00 a b");
  eventually("its wait", [&] { return listed("head", "queues/0/wait_s") != "null"; });
  add_head();
  eventually("the pools to go", [&] { return ok("faust pool ls --json") == "[]"; });
  EXPECT_EQ(queue(), "1 2");
}

TEST_F(LongPools, GridEngineRunsABacklogAndAGangAndIsLeftEmpty) {
  for (const auto* host : {"head", "n1", "n2"}) add_host(host, {.shared = {shared()}});
  ok(fmt::format("'{}/scripts/testbed-sge' head n1 n2", source_folder().string()));
  add_head();
  ok("faust pool add sge --via head -t 5m --max-nodes 2 --idle 1s");
  EXPECT_EQ(pool("queue/nodes_total"), "2");
  EXPECT_EQ(ok("faust run --gang 8 --shell -- 'echo $FAUST_HOST' | uniq | sort | xargs"),
            "n1.1 n2.1");
  await_pool("state", "idle");
  ok(fmt::format("faust submit -J work --array 1-9 --shell -- '{}'", cluster_gate()));
  eventually("both nodes to be full", [&] { return shown("work", "counts/running") == "8"; });
  EXPECT_EQ(pool("problem"), "null");
  ok("faust pool rm sge");
  EXPECT_EQ(ok_on("head", "qstat"), "");
  EXPECT_EQ(shown("work", "counts/pending"), "9");
}

}  // namespace
}  // namespace faust::test
