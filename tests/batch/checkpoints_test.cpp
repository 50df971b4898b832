#include <fmt/core.h>

#include "tests/support/slurm_cluster.hpp"

namespace faust::test {
namespace {

using Checkpoints = cluster;
using CheckpointsHere = workbench;
using LongCheckpoints = slurm_cluster;

// Each attempt adds a line to what it finds, when it is told to, and the third finishes.
constexpr const char* stepper = R"sh(
    save() { sleep "${2:-0}"; echo "$FAUST_ATTEMPT" >>"$1"; exit 0; }
    trap 'save "$1" "$2"' USR1
    [ "$FAUST_ATTEMPT" -lt 3 ] || exec cat "$1"
    sleep 600 & wait)sh";

// First day 7
TEST_F(LongCheckpoints, AWeeksJobGoesOnFromAllocationToAllocationWithoutARetry) {
  start_with_head("n1");
  write("job", stepper);
  // A node takes the task only if its agent is up within 8 s.
  ok("faust pool add slurm --via head -t 14s");
  EXPECT_EQ(ok("faust run --estimate 168h --signal USR1@2s --checkpoint saved/state --in job -- sh "
               "job saved/state | xargs"),
            "1 2");
  EXPECT_EQ(ok("faust show last | sed -n 's/^attempt . *\\(.*\\) from .*/\\1/p'"),
            "its allocation came to an end; on n1.1\nits allocation came to an end; on "
            "n1.2\nsuccess; on n1.3");
  eventually("its checkpoint to be forgotten",
             [&] { return sql("select count(*) from faust.checkpoint") == "0"; });
}

TEST_F(LongCheckpoints, AGangsMembersAllGetTheirTimeToSave) {
  start_with_head("n1:1 n2:1");
  write("job", stepper);
  ok("faust pool add slurm --via head -t 15s --max-nodes 2");
  EXPECT_EQ(ok("faust run --gang 2 --signal USR1@4s --checkpoint 'state-{}' --in job -- sh job "
               "'state-{}' '{}' | xargs"),
            "1 2 1 2");
}

TEST_F(LongCheckpoints, AGangsSlowestMemberSavesItselfWhenItsPoolIsRemoved) {
  start_with_head("n1:1 n2:1");
  write("job", fmt::format(R"sh([ "$FAUST_ATTEMPT" = 1 ] || exec cat state-$1
      trap 'sleep $1; echo $1 >state-$1; exit 0' USR1; touch {}/ready-$1; sleep 600 & wait)sh",
                           shared().string()));
  ok("faust pool add slurm --via head --max-nodes 2");
  ok("faust submit -J work --gang 2 --signal USR1@5m --checkpoint 'state-{}' --in job -- sh job "
     "'{}'");
  eventually("their start", [&] {
    return std::filesystem::exists(shared() / "ready-0") &&
           std::filesystem::exists(shared() / "ready-1");
  });
  ok("faust pool rm slurm");
  EXPECT_EQ(
      ok("faust up --cores 2 >/dev/null; faust wait work 2>/dev/null; faust logs work | xargs"),
      "0 1");
}

TEST_F(LongCheckpoints, ALargeOneLeavesTheClusterWhenItsPoolIsRemoved) {
  start_with_head("n1");
  write("job", fmt::format(R"sh([ "$FAUST_ATTEMPT" = 1 ] || exec wc -c <big
      trap 'head -c 70000000 /dev/zero >big; exit 1' USR1; touch {}/ready; sleep 600 & wait)sh",
                           shared().string()));
  ok("faust pool add slurm --via head; faust submit -J work --signal USR1@5m --checkpoint big --in "
     "job -- sh job");
  eventually("its start", [&] { return std::filesystem::exists(shared() / "ready"); });
  ok("faust pool rm slurm");
  EXPECT_EQ(sql("select count(*) from faust.content where size > 1e6"), "0");
  EXPECT_EQ(ok("faust up --cores 1 >/dev/null; faust wait work 2>/dev/null; faust logs work"),
            "70000000");
}

TEST_F(LongCheckpoints, ATaskThatNoAllocationIsLongEnoughForIsNotTriedForEver) {
  start_with_head("n1:2");
  ok("faust pool add slurm --via head -t 8s --idle 1s");
  ok("faust submit -J plain sleep 600; faust submit -J slip --signal USR1@1s --checkpoint wrong -- "
     "sleep 600");
  await_reason("plain", "It was cut off after so long; submit it with --checkpoint");
  await_reason("slip", "It saved no new --checkpoint in that time");
  await_pool("state", "idle");
  EXPECT_EQ(queue("%i", "-t all"), "1");
}

TEST_F(Checkpoints, AKilledHostLosesOnlyWhatCameAfterTheLastInterval) {
  add_host("one");
  add_host("two");
  write("hosts.txt", "one cores=1 lease=2s\ntwo cores=1 lease=2s\n");
  write("job", R"sh([ "$FAUST_ATTEMPT" = 1 ] || exec tail -qn 1 state/*
      for n in 1 2 3; do seq $((n * 20000)) >next; mv next state/big; echo $n >state/small; done; sleep 600)sh");
  ok("faust up --cores 0 --lease 2s --hosts hosts.txt; mkdir state");
  ok("faust submit -J work --checkpoint 'state/*' --checkpoint-every 200ms --in job -- sh job");
  eventually("its last state to be saved", [&] {
    return sql("select sum(size) from faust.checkpoint join faust.file using (listing)") ==
           "348896";
  });
  EXPECT_THAT(ok("faust show work"), HasSubstr("state/*, every 200ms"));
  const auto victim = shown("work", "host");
  kill_host(victim);
  EXPECT_EQ(ok("faust wait work 2>/dev/null; faust logs work | xargs"), "60000 3");
  eventually("it to be removed",
             [&] { return sql("select count(*) from faust.content where size > 1000") == "0"; });
  boot_host(victim);
}

TEST_F(CheckpointsHere, StoppingAnAgentGivesTheSignalFirstAndTheFilesStayWhereTheyAre) {
  write(
      "job",
      R"(trap 'echo saved >state; exit 0' USR1; [ ! -e state ] || exec cat state; echo >ready; sleep 600 & wait)");
  ok("faust submit -J work --signal USR1@5m --checkpoint state -- sh job");
  await_file("ready");
  ok("faust down; echo newer >>state");
  EXPECT_EQ(ok("faust wait work 2>/dev/null; faust logs work | xargs"), "saved newer");
}

TEST_F(CheckpointsHere, ATaskThatSavesItselfAheadOfItsTimeLimitIsNotDone) {
  write(
      "job",
      R"(trap 'echo saved >state; exit 0' USR1; [ ! -e state ] || exec cat state; sleep 600 & wait)");
  EXPECT_THAT(sh("faust run -J work -t 1m --signal USR1@59s --checkpoint state -- sh job").err,
              HasSubstr("saved itself ahead of its time limit"));
  ok("faust retry work; faust wait work");
  const auto logs = sh("faust logs work");
  EXPECT_EQ(logs.out, "saved\n");
  EXPECT_THAT(logs.err, HasSubstr("--attempt"));
}

TEST_F(CheckpointsHere, ASuccessRightAfterTheSignalIsRemarkedOn) {
  write("job", R"(trap 'echo saved >state; exit 0' USR1; echo >ready; sleep 600 & wait)");
  ok("faust submit -J work --signal USR1@5m --checkpoint misspelt -- sh job");
  await_file("ready");
  EXPECT_THAT(ok("faust down; faust show work"), HasSubstr("with no new --checkpoint"));
}

}  // namespace
}  // namespace faust::test
