#include <fmt/core.h>

#include "advert/companion.hpp"
#include "tests/support/slurm_cluster.hpp"

namespace faust::test {
namespace {

class LongPoolFaults : public slurm_cluster {
 protected:
  void start_impatient(const std::string& nodes) {
    start_slurm(nodes);
    ok_on("head", "echo export FAUST_BATCH_TIMEOUT=1 >>.bashrc");
    add_head();
  }

  void run_gated_task() {
    ok(fmt::format("faust submit -J work --shell -- '{}; echo $FAUST_ATTEMPT'", cluster_gate()));
    await_state("work", "running");
  }

  void expect_one_attempt() {
    open_cluster_gate();
    EXPECT_EQ(ok("faust wait work 2>/dev/null; faust logs work"), "1");
    EXPECT_EQ(shown("work", "attempts"), "1");
  }
};

// B4
TEST_F(LongPoolFaults, ASubmissionWhoseAnswerIsLostIsFoundByItsTag) {
  start_impatient("n1 n2");
  int job = 0;
  for (const auto* ending : {"sleep 60",
                             "echo 'sbatch: error: Batch job submission failed: Socket timed out "
                             "on send/recv operation' >&2; exit 1",
                             "exit 0"}) {
    wrap("sbatch", fmt::format("real --hold \"$@\" >/dev/null; {}", ending));
    ok("faust pool add slurm --via head --max-nodes 2; faust submit -J work true");
    await_pool("allocations/0/batch_id", std::to_string(++job));
    EXPECT_EQ(queue(), std::to_string(job));
    ok_on("head", fmt::format("scontrol release {}", job));
    ok("faust wait work; faust pool rm slurm");
    EXPECT_EQ(calls_of("sbatch"), job);
  }
}

TEST_F(LongPoolFaults, AJobThatTurnsUpAfterItWasGivenUpIsCanceled) {
  start_impatient("n1");
  wrap("sbatch", R"([ -e late ] || { printf '%s\n' "$@" >late; exit 70; }; real "$@")");
  ok("faust pool add slurm --via head; faust run true");
  EXPECT_EQ(pool("allocations/0/state"), "failed");
  const auto stray =
      ok_on("head", fmt::format("sbatch --parsable --hold $(grep job-name {}/late) --wrap true",
                                shared().string()));
  eventually("it to be canceled", [&] { return queue("%T", "-t all -j " + stray) == "CANCELLED"; });
}

// B5
TEST_F(LongPoolFaults, AQueueThatCannotBeReadEndsNothingAndIsAskedEverLess) {
  start_impatient("n1");
  wrap("sbatch", R"(if [ -e first ]; then real --hold "$@"; else touch first; real "$@"; fi)");
  ok("faust pool add slurm --via head --max-nodes 2 --cores 1");
  wrap("squeue", R"sh(date +%s.%N >>times
      case $(wc -l <times) in 1) sleep 60;; 2) exit 0;; 3) echo 'JOBID|STATE|TIME_LEFT|REASON|NAME';;
        4) echo 'slurm_load_jobs error: Socket timed out' >&2; exit 1;; *) real "$@";; esac)sh");
  run_gated_task();
  ok("faust submit true");
  await_pool("problem", "squeue did not end within 1s");
  await_pool("problem", "squeue printed nothing");
  await_pool("problem", "squeue: slurm_load_jobs error: Socket timed out");
  await_pool("problem", "null");
  EXPECT_EQ(pool("allocations/0/state") + " " + pool("allocations/1/state"), "running queued");
  EXPECT_EQ(calls_of("sbatch"), 2);
  EXPECT_EQ(ok(fmt::format("awk 'NR == 2 || NR == 3 {{print ($1 - last >= 4 * (NR - 1))}} {{last = "
                           "$1}}' {}/times | xargs",
                           shared().string())),
            "1 1");
  expect_one_attempt();
}

TEST_F(LongPoolFaults, APoolThatKeepsFailingPausesWithTheBatchSystemsWords) {
  start_with_head("n1");
  wrap("sbatch");
  EXPECT_THAT(sh("faust pool add slurm --via head -- -p nowhere").err,
              HasSubstr("lists no such partition"));
  ok("faust submit -J work true");
  await_pool("state", "paused");
  EXPECT_THAT(
      ok("faust pool ls"),
      HasSubstr("Invalid partition name specified. Mend that, then `faust pool resume slurm`"));
  EXPECT_THAT(ok("faust why work"),
              HasSubstr("pool slurm has paused: sbatch: error: invalid partition"));
  EXPECT_EQ(calls_of("sbatch"), 3);

  EXPECT_THAT(sh("faust pool add slurm --via head --name slurm -p short -t 1h").err,
              HasSubstr("allows only 2m"));
  await_reason("work", "has paused: job 3 would never start: PartitionTimeLimit");
  EXPECT_EQ(queue(), "");

  ok("faust pool add slurm --via head --name slurm");
  ok("faust wait work");
  await_pool("problem", "null");
}

TEST_F(LongPoolFaults, ABatchJobThatIsAlwaysRefusedHoldsUpNoOther) {
  start_with_head("n1:2");
  wrap(
      "sbatch",
      R"(case "$*" in *cpus-per-task=2*) echo 'sbatch: error: too wide' >&2; exit 1;; esac; real "$@")");
  ok("faust pool add slurm --via head; faust submit -J wide --batch slurm -c 2 true");
  eventually("it to be refused again and again", [&] { return calls_of("sbatch") > 3; });
  EXPECT_THAT(ok("faust why wide"), HasSubstr("too wide"));
  ok("faust run --batch slurm -t 1m true");
  EXPECT_THAT(sh("faust pool add slurm --via head --name more --nodes 5").err,
              HasSubstr("has only 1 node"));
}

TEST_F(LongPoolFaults, AJobThatFailsOnItsNodeShowsItsLastWords) {
  start_with_head("n1");
  wrap(
      "sbatch",
      R"([ -e mended ] || sed -i '1a echo "no licence for you" >&2; exit 3' "${@: -1}"; real "$@")");
  ok("faust pool add slurm --via head; faust submit -J work true");
  await_reason("work",
               "has paused: job 3 ended as FAILED before an agent joined: no licence for you");
  ok(fmt::format("touch {}/mended; faust pool resume slurm; faust wait work", shared().string()));
}

TEST_F(LongPoolFaults, ARestartedHeadFindsItsAllocationAndDownEndsIt) {
  start_with_head("n1 n2");
  ok("faust pool add slurm --via head --max-nodes 2");
  run_gated_task();
  for (const auto* signal : {"KILL", "TERM"}) {
    const auto before = listed("head", "attributes/pid");
    signal_head_agent(signal);
    eventually("a new head", [&] { return listed("head", "attributes/pid") != before; });
    EXPECT_EQ(ok("faust run --shell -- 'echo $FAUST_HOST'"), "n1.1");
  }
  // Its nodes are silent too meanwhile, for longer than a lease.
  signal_head_agent("STOP");
  await_listed("head", "lost");
  EXPECT_EQ(shown("work"), "running");
  signal_head_agent("CONT");
  expect_one_attempt();
  EXPECT_EQ(queue(), "1");
  ok("faust down");
  EXPECT_EQ(queue(), "");
}

TEST_F(LongPoolFaults, DownAlsoCancelsWhatADeadHeadHasLeft) {
  start_with_head("n1");
  ok("faust pool add slurm --via head --nodes 1 -- --hold");
  const auto head = listed("head", "attributes/pid");
  const auto keeper = *store::companion(store::location::from_environment().keeper_folder()).pid();
  ok(fmt::format("kill -KILL {} {}", agent_pid(), keeper));
  ok_on("head", "kill -KILL " + head);
  EXPECT_EQ(queue(), "1");
  ok("faust down");
  EXPECT_EQ(queue(), "");
}

// S1, on a cluster
TEST_F(LongPoolFaults, ResultsOfAnAllocationThatEndedWhileTheStoreWasAwayArriveThroughItsHead) {
  start_with_head("n1");
  ok("faust pool add slurm --via head --nodes 1 -t 12s");
  ok(
      fmt::format("faust submit -J work --out made --shell -- 'echo >{}/began; {}; seq 50000 "
                  ">made; echo $FAUST_ATTEMPT'",
                  shared().string(), cluster_gate()));
  // The store counts it as running before its node has heard of it.
  await_file(shared() / "began");
  cut(here);
  open_cluster_gate();
  await_empty_queue();
  restore(here);
  await_state("work", "done");
  EXPECT_EQ(ok("faust logs work; faust fetch work >/dev/null; cmp made <(seq 50000)"), "1");
}

}  // namespace
}  // namespace faust::test
