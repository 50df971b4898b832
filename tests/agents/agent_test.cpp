#include <fmt/core.h>

#include <csignal>

#include "advert/location.hpp"
#include "agents/backlog.hpp"
#include "agents/log.hpp"
#include "tests/support/workbench.hpp"

namespace faust::test {
namespace {

using namespace std::chrono_literals;

class Agent : public workbench {
 protected:
  std::string command(const std::string& name) {
    const auto path = "/resources/" + store::machine_name() + "/commands/test";
    ok("faust advert set " + path + " command=" + name);
    eventually("the reply", [&] { return sh("faust advert get " + path + " reply").code == 0; });
    return ok("faust advert get " + path + " reply");
  }

  std::string monitored(const std::string& attribute) {
    return ok("faust advert get /resources/" + store::machine_name() + "/monitor " + attribute);
  }
};

TEST_F(Agent, AJobSeesItsPlaceAndItsSubmittersEnvironment) {
  ok("faust up --cores 3; faust submit --hold -- true");
  EXPECT_EQ(
      ok("umask 027; MINE=1 OMP_NUM_THREADS=64 faust run -c 3 --array 7 --env 'ADDED=a {}' --env "
         "MKL_NUM_THREADS=1 -- sh -c "
         "'echo $FAUST_JOB_ID $FAUST_INDEX $FAUST_ATTEMPT $FAUST_HOST $FAUST_CORES "
         "$OMP_NUM_THREADS $MKL_NUM_THREADS $MINE $ADDED $(umask) $(pwd)'"),
      fmt::format("2 7 1 {} 3 3 1 1 a 7 0027 {}/work", store::machine_name(), folder().string()));
  EXPECT_EQ(ok("faust run -- sh -c 'cat; ls /proc/$$/fd; true'"), "0\n1\n2");
  // Signals 32 and 33 are glibc's own, and no program can reset them.
  EXPECT_EQ(ok("faust run -- grep -cE 'Sig(Blk|Ign):.0{7}[01][08]0{7}$' /proc/self/status"), "2");
  EXPECT_EQ(ok("mkdir a; faust run --cwd {} -- pwd ::: a"), folder().string() + "/work/a");
}

TEST_F(Agent, KeepsWithinCoresMemoryAndNamedResources) {
  ok("faust up --cores 6 --mem 1GB --resource licence=5");
  for (const std::string needs : {"-c 3", "--mem 400MB", "--resource licence=2"}) {
    close_gate();
    ok("faust submit --array 1-5 " + needs + " -- flock -s gate true");
    await_state("last", "running");
    command("ping");
    EXPECT_EQ(shown("last", "counts"), R"({"pending":3,"running":2})") << needs;
    open_gate();
    ok("faust wait last");
  }
}

TEST_F(Agent, PrefetchingNeverOversubscribes) {
  ok("faust up --cores 4 --resource slot=1; faust run --array 1-300 --resource slot -- sh -c "
     "'mkdir slot && rmdir slot'");
  EXPECT_EQ(shown("1", "counts"), R"({"done":300})");
}

TEST_F(Agent, SteeringPrefetchedTasksRunsNoneTwice) {
  start_agent("other", "--cores 1");
  ok(R"(faust submit --array 1-4000 -- sh -c 'echo $FAUST_INDEX >>runs'
        for n in $(seq 12); do faust edit 1 --priority $n; faust hold 1; faust release 1; faust suspend 1; faust resume 1; done
        faust wait 1)");
  ok("sort -n runs | cmp - <(seq 4000)");
}

TEST_F(Agent, ASignalToAnIdleShepherdDoesNotReachTheNextTask) {
  ok("faust up --cores 1; kill -TERM $(faust run -- sh -c 'echo $PPID')");
  EXPECT_EQ(
      ok("faust run --no-rerun --setup 'export X={}' -- sh -c 'sleep 0.1; echo $X' ::: 'a b'"),
      "a b");
}

TEST_F(Agent, TasksThatFitNowhereHoldUpNoOthers) {
  ok("faust submit --gpus 9 --priority 5 --array 1-1000000 -- true; faust run -- true");
  EXPECT_THAT(ok("faust why 1"), AllOf(HasSubstr("fits no host"), HasSubstr("9 GPUs")));
}

TEST_F(Agent, RecordsTimeCpuAndPeakMemory) {
  ok("faust run -- sh -c 'dd if=/dev/zero of=/dev/null bs=100M count=3; sleep 0.2'");
  EXPECT_GE(std::stod(shown("1", "wall_s")), 0.2);
  EXPECT_GT(std::stod(shown("1", "cpu_s")), 0.005);
  EXPECT_GT(std::stod(shown("1", "peak_memory")), 100e6);
}

TEST_F(Agent, WarnsAheadOfTheLimitAndRequeuesUsingNoRetry) {
  write("job", "[ -e saved ] && exit 0; trap 'touch saved; exit 85' USR1; sleep 999 & wait");
  ok("faust run -t 60s --signal USR1@59s --requeue-exit 85 -- sh job");
  EXPECT_EQ(shown("1", "attempts"), "2");
  EXPECT_EQ(shown("1", "history/0/exit_code"), "85");
}

TEST_F(Agent, SuspendFreezesTheTreeAndItsTimeLimit) {
  close_gate();
  ok("faust submit -t 3s -- sh -c 'setsid flock -s gate true & echo $$ $! >pids; wait'");
  const auto pids = await_pids("pids", 2);
  const auto states = [&] {
    return ok(fmt::format("ps -o state= -p {},{} | tr -d '\\n'", pids[0], pids[1]));
  };
  ok("faust suspend 1");
  eventually("both to stop", [&] { return states() == "TT"; });
  open_gate();
  EXPECT_EQ(sh("faust wait --timeout 3s 1").code, 3);
  EXPECT_EQ(shown("1"), "suspended");
  ok("faust resume 1; faust wait 1");
  EXPECT_EQ(shown("1", "attempts"), "1");
}

TEST_F(Agent, AnswersPingDrainsAndTerminates) {
  close_gate();
  ok("faust up --cores 2 --lease 1s; faust submit -- flock -s gate true");
  await_state("1", "running");
  EXPECT_EQ(command("ping"), "pong");
  EXPECT_THAT(command("dance"), HasSubstr("unknown command"));
  EXPECT_EQ(command("drain"), "ok");
  EXPECT_EQ(monitored("state") + monitored("running"), "draining1");
  ok("faust submit -- true");
  open_gate();
  ok("faust wait 1");
  command("ping");
  EXPECT_THAT(ok("faust why 2"), HasSubstr("is draining"));
  EXPECT_EQ(command("resume"), "ok");
  ok("faust wait 2");
  const pid_t agent = agent_pid();
  EXPECT_EQ(command("terminate"), "ok");
  await_gone({agent});
  EXPECT_EQ(monitored("state"), "down");
}

TEST_F(Agent, SeveralShareOneArrayAndRunEachTaskOnce) {
  ok("faust up --cores 0");
  for (const char* name : {"a", "b", "c"}) start_agent(name, "--cores 2");
  ok("faust submit --array 1-1500 -- sh -c 'echo $FAUST_INDEX >>first'");
  ok("faust run --array 1-1500%20 --after-each 1 -- sh -c 'grep -qx $FAUST_INDEX first && echo "
     "$FAUST_INDEX >>second'");
  ok("sort -n first | cmp - <(seq 1500); sort -n second | cmp - <(seq 1500)");
  EXPECT_EQ(sql("select count(distinct agent) from faust.attempt"), "3");
}

TEST_F(Agent, GivesBackWhatItPrefetchedBehindALongTask) {
  close_gate();
  ok("faust up --cores 1; faust submit --array 1-400 -- sh -c '[ $FAUST_INDEX != 200 ] || { echo "
     ">stuck; flock -s gate true; }'");
  await_file("stuck");
  start_agent("helper", "--cores 1");
  ok("faust wait 1.201-400");
  EXPECT_EQ(shown("1.201", "host") + shown("1.201", "attempts"), "helper1");
}

TEST_F(Agent, TwoHomesOnOneStoreGetTwoNames) {
  ok("faust up");
  EXPECT_THAT(ok("export FAUST_HOME=$PWD/other; faust up; faust down"),
              HasSubstr(store::machine_name() + "-2 is up"));
  EXPECT_THAT(sh("FAUST_HOME=$PWD/other faust-agent --name " + store::machine_name()).err,
              HasSubstr("is in use"));
}

TEST_F(Agent, ItsLogRotates) {
  agent::log::open(folder() / "work/agent.log", false);
  for (int n = 0; n < 20'000; ++n) agent::log::info(std::string(1000, 'x'));
  EXPECT_EQ(ok("find . -size -4097k -type f | sort"), "./agent.1.log\n./agent.2.log\n./agent.log");
}

TEST(Backlog, AsksForAReserveOnlyInARunOfShortTasks) {
  agent::backlog waiting;
  const auto of = std::make_shared<store::granted_job>();
  of->job.id = 1;
  const store::clock::time_point now;
  waiting.add({{of, {0, 100}, 0, 1, true, false, 0}, {}, {}, 1, now});
  const auto reserve_after = [&](int tasks, double seconds) {
    for (int n = 0; n < tasks; ++n) {
      EXPECT_TRUE(waiting.take_next([](const auto&) { return true; }));
      waiting.note_completion(*of, seconds, now);
    }
    store::room space;
    waiting.complete(space, 2, now);
    return space.reserve;
  };
  EXPECT_EQ(reserve_after(15, 0.001), 0);
  EXPECT_EQ(reserve_after(65, 0.001), 80 - 20);
  EXPECT_EQ(reserve_after(1, 5), 0);
  EXPECT_THAT(waiting.take_stale(now + 249ms), IsEmpty());
  const auto returned = waiting.take_stale(now + 250ms);
  ASSERT_EQ(returned.size(), 1);
  EXPECT_EQ(std::pair(returned[0].lo, returned[0].hi), std::pair(81L, 100L));
}

TEST(Backlog, FarFromTheStoreItReservesSoonerAndForSeveralRoundTrips) {
  agent::backlog waiting;
  const auto of = std::make_shared<store::granted_job>();
  of->job.id = 1;
  const auto now = store::clock::time_point(1h);
  waiting.note_round_trip(400ms, now);
  waiting.note_round_trip(50ms, now);
  waiting.add({{of, {0, 20}, 0, 1, true, false, 0}, {}, {}, 1, now});
  for (int n = 0; n < 20; ++n) {
    EXPECT_TRUE(waiting.take_next([](const auto&) { return true; }));
    waiting.note_completion(*of, 0.0047, now);
  }
  store::room space;
  waiting.complete(space, 4, now);
  EXPECT_NEAR(space.reserve, 4 * 0.3 / 0.005, 1);
}

}  // namespace
}  // namespace faust::test
