// Dependencies, throttles, retries and the commands that change jobs.
#include "tests/support/workbench.hpp"

namespace faust::test {
namespace {

using Order = workbench;

TEST_F(Order, AFailureCancelsDescendantsAndRetryRevivesThem) {
  ok(R"(faust submit -J root -- test -e mended
        faust submit -J left --after root -- true; faust submit -J right --after root -- true
        faust submit -J join --after left --after right -- true
        faust submit -J cleanup --after-any join -- true; faust wait cleanup)");
  EXPECT_EQ(ok("faust why left"), "job 2: canceled: its parent, job 1, failed or was canceled");
  EXPECT_EQ(shown("join"), "canceled");
  EXPECT_EQ(shown(ok("faust submit -J late --after root -- true")), "canceled");
  const auto too_early = sh("faust retry left");
  EXPECT_EQ(too_early.code, 1);
  EXPECT_THAT(too_early.err, HasSubstr("`faust retry 1`"));
  EXPECT_EQ(ok("touch mended; faust retry root"), "5 tasks will run again");
  ok("faust wait join late");
  EXPECT_EQ(shown("root", "attempts") + shown("cleanup", "attempts"), "21");
}

TEST_F(Order, AfterEachPairsTasksByIndex) {
  close_gate();
  ok(R"(faust up --cores 4
        faust submit --array 1-6 -- sh -c 'case {} in 3) flock -s gate true;; 5) test -e mended;; esac'
        faust submit --array 2-6 --after-each 1 -- true; faust wait 2.2,4,6)");
  await_state("2.5", "canceled");
  EXPECT_THAT(ok("faust why 2.3"), HasSubstr("the matching task of job 1"));
  open_gate();
  ok("touch mended; faust retry 1; faust wait 2");
  ok("faust run --array 10-15 --after-each 1 -- true; faust run --array 2-6:2 --after-each 1 -- "
     "true");
  EXPECT_THAT(sh("faust submit --array 1-7 --after-each 1 -- true").err, HasSubstr("cannot pair"));
}

TEST_F(Order, AThrottleHoldsAndCanBeChanged) {
  close_gate();
  ok("faust up --cores 8; faust submit --array 1-19:2%3 -- sh -c 'echo $FAUST_INDEX >>seen; flock "
     "-s gate true'");
  await_pids("seen", 3);
  EXPECT_EQ(shown("1", "counts"), R"({"pending":7,"running":3})");
  EXPECT_THAT(ok("faust why 1"), HasSubstr("at most 3 at once"));
  ok("faust edit 1 --max-running 5");
  await_pids("seen", 5);
  EXPECT_EQ(ok("sort -n seen | xargs"), "1 3 5 7 9");
  open_gate();
  ok("faust wait 1");
}

TEST_F(Order, ASuspendedTaskThatLosesItsAgentFreesItsPlaceInTheThrottle) {
  ok("faust submit --array 0-2%1 -- sh -c '[ $FAUST_INDEX != 0 ] || exec sleep 999'");
  await_state("1.0", "running");
  ok("faust suspend 1.0; faust down; faust wait 1.1-2");
  EXPECT_EQ(shown("1.0"), "suspended");
}

TEST_F(Order, RetriesAreCountedAndEachAttemptKeepsItsOutput) {
  ok("faust run --retries 2 -- sh -c 'echo try $FAUST_ATTEMPT; [ $FAUST_ATTEMPT = 3 ]'");
  EXPECT_EQ(ok("faust logs 1; faust logs --attempt 1 1"), "try 3\ntry 1");
  EXPECT_EQ(sh("faust run --retries 1 -- false").code, 1);
  EXPECT_EQ(shown("2", "attempts"), "2");
}

TEST_F(Order, MaxFailsCancelsTheRest) {
  EXPECT_EQ(sh("faust up --cores 1; faust run --array 1-1000000 --max-fails 3 -o /dev/null -- test "
               "{} -lt 3")
                .code,
            1);
  EXPECT_EQ(shown("1", "counts"), R"({"canceled":999995,"done":2,"failed":3})");
  EXPECT_THAT(ok("faust why 1.9"), HasSubstr("--max-fails"));
}

TEST_F(Order, AHugeArrayIsOneRowAndItsPartsCanBeSteered) {
  ok("faust submit --hold --array 1-1000000000 -- echo {}");
  EXPECT_EQ(sql("select count(*) from faust.span"), "1");
  ok("faust cancel 1.5-9; faust release 1.999999999; faust wait 1.999999999");
  EXPECT_EQ(shown("1", "counts"), R"({"canceled":5,"done":1,"held":999999994})");
  EXPECT_EQ(ok("faust logs 1"), "999999999");
}

TEST_F(Order, AListOfIndicesRunsJustThose) {
  EXPECT_EQ(ok("faust run --array 9,2,5-6%1 -- echo {}"), "2\n5\n6\n9");
  EXPECT_EQ(shown("1.3-5", "index"), "5");
  EXPECT_EQ(sh("faust show 1.3").code, 2);
}

TEST_F(Order, RanksAndPrioritiesReachJobsThatAreAlreadyWaiting) {
  ok(R"(faust up --cores 0
        say() { faust submit -J $1 "${@:2}" -- sh -c "echo $1 >>order"; }
        say medium --estimate 1m; say head --estimate 1s; say neck --after head; say tail --after neck --estimate 1h
        say raised; say held --priority 9; faust hold held; faust edit raised --priority 1
        faust up --cores 1; faust wait medium tail; faust release held; faust wait held)");
  EXPECT_EQ(ok("xargs <order"), "raised head neck tail medium held");
}

TEST_F(Order, EditAddsAParentButRefusesACycle) {
  ok("faust submit --hold -- true; faust submit --after 1 -- true; faust submit --after 2 -- true; "
     "faust submit --hold -- true");
  const auto refused = sh("faust edit 1 --after 3 --priority 7");
  EXPECT_EQ(refused.code, 2);
  EXPECT_THAT(refused.err, HasSubstr("cycle, 1 -> 2 -> 3 -> 1"));
  EXPECT_EQ(shown("1", "priority"), "0");
  EXPECT_THAT(sh("faust edit 1 --after 1").err, HasSubstr("cycle, 1 -> 1"));
  EXPECT_EQ(ok("faust edit 1 --after 4 >/dev/null; faust release 1 >/dev/null; faust why 1"),
            "job 1: pending: waiting for job 4 (held)");
  ok("faust release 4; faust wait 3");
}

TEST_F(Order, AKeyGivesTheSameJobUntilItIsPurged) {
  const std::string keyed = "faust submit --key k -- sh -c 'echo ran >>runs'";
  EXPECT_EQ(ok("for n in 1 2 3; do " + keyed + " & done | uniq | wc -l"), "1");
  const auto id = ok(keyed);
  EXPECT_THAT(sh("faust submit --key k -- false").err, HasSubstr("with another command"));
  EXPECT_NE(ok("faust submit --app other --key k -- true"), id);
  EXPECT_EQ(shown("k", "id"), id);
  ok("faust wait " + id);
  EXPECT_EQ(read("runs"), "ran\n");
  EXPECT_NE(ok("faust purge " + id + " >/dev/null; " + keyed), id);
}

TEST_F(Order, PurgeTakesOnlyWhatHasEnded) {
  ok("faust run --array 1-3 -- echo; faust submit --hold --after 1 -- true");
  EXPECT_THAT(sh("faust purge 1 2").err, HasSubstr("job 2 has not ended"));
  EXPECT_THAT(sh("faust purge 1.2").err, HasSubstr("only whole jobs"));
  EXPECT_EQ(ok("faust purge --all"), "purged 3 tasks");
  ok("faust release 2; faust wait 2; faust purge 2");
  EXPECT_EQ(sql("select (select count(*) from faust.span) + (select count(*) from faust.attempt) + "
                "(select count(*) from faust.edge)"),
            "0");
}

}  // namespace
}  // namespace faust::test
