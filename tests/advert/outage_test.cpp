// What goes wrong between the store and those who use it.
#include <fmt/core.h>

#include <csignal>
#include <faust/faust.hpp>

#include "advert/client.hpp"
#include "tests/support/faulty_link.hpp"
#include "tests/support/workbench.hpp"

namespace faust::test {
namespace {

constexpr const char* gated_job =
    "faust submit -- sh -c 'echo $FAUST_ATTEMPT >>runs; flock -s gate true; echo result'";
constexpr const char* spooled_results =
    "grep -ls '\"ended\"' \"$FAUST_HOME\"/agents/*/spool/*.report";

class Outage : public workbench {
 protected:
  void SetUp() override {
    workbench::SetUp();
    link.emplace(folder(), database());
    through_link = "FAUST_STORE='" + link->uri() + "' ";
    ok("faust up --cores 0 --lease 1s");
  }

  std::optional<faulty_link> link;
  std::string through_link;
};

class ServerFault : public embedded_workbench {
 protected:
  void expect_one_run() {
    ok("faust wait 1");
    EXPECT_EQ(ok("faust logs 1"), "result");
    EXPECT_EQ(read("runs"), "1\n");
    EXPECT_EQ(shown("1", "attempts"), "1");
  }
};

TEST_F(ServerFault, S1_KilledServerIsRestartedByTheAgentAndNothingReruns) {
  close_gate();
  ok(std::string(gated_job) + "; faust submit --after 1 -- sh -c 'echo ran >child'");
  await_file("runs");
  ::kill(server_pid(), SIGKILL);
  open_gate();
  EXPECT_EQ(await_file("child"), "ran");
  expect_one_run();
}

TEST_F(ServerFault, S1_FrozenServerCostsNoLeases) {
  ok("faust up --cores 1 --lease 1s");
  close_gate();
  ok(gated_job);
  await_file("runs");
  start_agent("idle", "--lease 1s");
  // Stopped in this order, the postmaster cannot fork one more.
  const auto signal_all = [&, server = server_pid()](const char* name) {
    ok(fmt::format("kill -{0} {1}; kill -{0} $(ps -o pid= --ppid {1}) || true", name, server));
  };
  signal_all("STOP");
  open_gate();
  eventually("the spool", [&] { return sh(spooled_results).code == 0; });
  EXPECT_EQ(sh("FAUST_STORE_TIMEOUT=3 faust ls").code, 4);  // three leases long
  signal_all("CONT");
  expect_one_run();
  EXPECT_EQ(sql("select count(*) from faust.advert_change where attributes ->> 'state' = 'lost'"),
            "0");
}

TEST_F(Outage, S1_ResultsOutliveBothTheOutageAndTheirAgent) {
  ok("faust down");
  close_gate();
  ok(through_link + gated_job);
  await_file("runs");
  const pid_t agent = std::stoi(
      ok("faust advert ls -r /resources --where 'pid=*' | grep -v cores=0 | sed 's/.*pid=//'"));
  link->set_cut(true);
  open_gate();
  eventually("the spool", [&] { return sh(spooled_results).code == 0; });
  ::kill(agent, SIGKILL);
  await_gone({agent});
  link->set_cut(false);
  ok(through_link + "faust wait 1; " + through_link + "faust down");
  EXPECT_EQ(ok("faust logs 1"), "result");
  EXPECT_EQ(read("runs"), "1\n");
  EXPECT_NE(sh(spooled_results).code, 0);
}

TEST_F(Outage, ALateResultCountsIfNoOtherAttemptHasWon) {
  start_agent("remote", "--lease 1s", through_link);
  close_gate();
  ok(std::string(gated_job) +
     "; faust submit --no-rerun -- sh -c 'echo >started; flock -s gate true'; faust submit --after "
     "2 -- true");
  await_file("runs");
  await_file("started");
  link->set_cut(true);
  await_state("1", "pending");
  await_state("3", "canceled");
  open_gate();
  eventually("the spool", [&] { return sh(spooled_results).code == 0; });
  link->set_cut(false);
  await_state("3", "done");
  ok("faust wait 1 2");
  EXPECT_EQ(read("runs"), "1\n");
  EXPECT_EQ(shown("1", "history/0/cause"), "success");
}

TEST_F(Outage, AnAgentThatComesBackKeepsTheTasksThatNoOtherTook) {
  start_agent("remote", "--lease 1s", through_link);
  close_gate();
  ok(gated_job);
  await_file("runs");
  link->set_cut(true);
  await_state("1", "pending");
  link->set_cut(false);
  await_state("1", "running");
  open_gate();
  ok("faust wait 1");
  EXPECT_EQ(read("runs"), "1\n");
}

TEST_F(Outage, S2_AThawedAgentsStaleResultAndFilesAreDropped) {
  const pid_t first = start_agent("first", "--lease 1s");
  close_gate();
  ok("faust submit -- sh -c 'echo $$ >>pids; [ $FAUST_ATTEMPT = 2 ] || { flock -s gate true; seq "
     "100000; }; echo $FAUST_HOST'");
  const auto stale_process = await_pids("pids", 1);
  ::kill(first, SIGSTOP);
  start_agent("second", "--lease 1s");
  ok("faust wait 1");
  open_gate();
  await_gone(stale_process);
  ::kill(first, SIGCONT);
  eventually("the stale report",
             [&] { return sql("select count(*) from faust.attempt where stale") == "1"; });
  EXPECT_EQ(ok("faust logs 1"), "second");
  EXPECT_EQ(shown("1", "host"), "second");
  EXPECT_EQ(shown("1", "attempts"), "2");
  eventually("the stale output to go",
             [&] { return ok("find \"$FAUST_HOME\"/agents/*/output -type f").empty(); });
}

TEST_F(Outage, S2_AThawedAgentStopsWhatAnotherHasFinished) {
  const pid_t first = start_agent("first", "--lease 1s");
  ok("faust submit -- sh -c 'echo $$ >>pids; [ $FAUST_ATTEMPT = 2 ] || exec sleep 999'");
  const auto stale_process = await_pids("pids", 1);
  ::kill(first, SIGSTOP);
  start_agent("second", "--lease 1s");
  ok("faust wait 1");
  ::kill(first, SIGCONT);
  await_gone(stale_process);
  EXPECT_EQ(shown("1"), "done");
}

TEST_F(Outage, S3_ALostReplyMakesNoSecondJobOrChange) {
  link->lose_replies_with("change_v1", 2);
  EXPECT_EQ(ok(through_link + "faust submit --hold -- true"), "1");
  EXPECT_EQ(link->losses_left(), 0);
  EXPECT_EQ(sql("select count(*) from faust.job"), "1");
  link->lose_replies_with("change_v1", 1);
  ok(through_link + "faust advert set /apps/lock owner=me --if-version 0; " + through_link +
     "faust down");
  EXPECT_EQ(link->losses_left(), 0);
  EXPECT_EQ(sql("select count(*) from faust.advert_change where path = '/apps/lock'"), "1");
}

TEST_F(Outage, S3_ALostReplyMakesNoSecondClaim) {
  start_agent("remote", "", through_link);
  link->lose_replies_with("\"grants\"", 5);
  ok("faust run --array 1-40 -- sh -c 'echo $FAUST_INDEX.$FAUST_ATTEMPT >>runs'");
  EXPECT_EQ(link->losses_left(), 0);
  EXPECT_EQ(ok("sort -n runs"), ok("seq -f %g.1 40"));
}

// scripts/chaos fills real disks.
TEST_F(Outage, S9_AFullStoreIsNamedAndTakesWorkAgainOnceItHasRoom) {
  ok("faust up --cores 1 && faust run -J before -- echo kept");
  sql("create function faust.no_room() returns trigger language plpgsql as 'begin raise disk_full; "
      "end'");
  sql("create trigger no_room before insert on faust.job execute function faust.no_room()");
  EXPECT_THAT(sh("faust submit -- true").err, HasSubstr("the store's disk is full"));
  sql("drop function faust.no_room cascade");
  EXPECT_EQ(ok("faust logs before; faust run -- echo again"), "kept\nagain");
}

TEST_F(Outage, S4_AClockThatIsAnHourOffChangesNothing) {
  for (const std::string offset : {"+1h", "-1h"}) {
    const auto skewed =
        "LD_PRELOAD=$(echo /usr/lib/*/faketime/libfaketime.so.1) DONT_FAKE_MONOTONIC=1 FAKETIME=" +
        offset + " ";
    ASSERT_NE(ok(skewed + "date +%H"), ok("date +%H"));
    const pid_t agent = start_agent("skewed", "--lease 3s", skewed);
    EXPECT_EQ(ok(skewed + "faust run -t 1m -- sh -c 'sleep 0.7; echo $FAUST_ATTEMPT'"), "1");
    ::kill(agent, SIGTERM);
    EXPECT_EQ(finish(agent), 0);
  }
  EXPECT_EQ(sql("select count(*) from faust.attempt where reported_at - make_interval(secs => "
                "started_ago[1]) between now() - interval '5 min' and now()"),
            "2");
}

TEST_F(Outage, EverythingWorksWithoutNotifications) {
  link->lose_notifications();
  start_agent("remote", "--lease 3s", through_link);
  ok("faust submit -- true; faust submit --after 1 -- true");
  ok(through_link + "faust up --cores 0; " + through_link + "faust wait 2; " + through_link +
     "faust down");
  EXPECT_EQ(shown("2", "host"), "remote");
}

TEST_F(Outage, PushedWorkRunsOnceWhetherOrNotItsNotificationArrives) {
  start_agent("remote", "--lease 2s", through_link);
  job::description jd;
  jd.set_attribute(attribute::executable, "sh")
      .set_attribute(attribute::arguments, {"-c", "echo $FAUST_JOB_ID >>runs"});
  service s;
  for (int n = 0; n < 30; ++n) {
    if (n == 20) link->lose_notifications();
    const auto one = s.create_job(jd);
    one.run();
    ASSERT_EQ(one.wait(), job::state::done);
  }
  EXPECT_EQ(read("runs"), ok("seq 30") + "\n");
}

TEST_F(Outage, AWaitOutlastsAnOutageButATimeoutReportsIt) {
  ok("faust submit --hold -- true; faust up --cores 1; " + through_link + "faust up --cores 0");
  const pid_t patient = start(through_link + "FAUST_STORE_TIMEOUT=1 exec faust wait 1 2>patient");
  eventually("the waiter",
             [&] { return sql("select watchers is not null from faust.job") == "t"; });
  link->set_cut(true);
  EXPECT_EQ(sh(through_link + "faust wait --timeout 1s 1").code, 4);
  eventually("the waiter to notice",
             [&] { return read("patient").find("still waiting") != std::string::npos; });
  ok("faust release 1");
  link->set_cut(false);
  EXPECT_EQ(finish(patient), 0);
  ok(through_link + "faust down");
}

TEST_F(Outage, AWaitWhoseTimeWentOnConnectingStillGetsOneAnswer) {
  store::client store(store::location::from_environment());
  const auto look = [&](store::clock::time_point answer_by, auto /*since*/) {
    EXPECT_GT(answer_by, store::clock::now());
    return store.query({"select 7", {}}, answer_by)[0].integer() == 7;
  };
  EXPECT_TRUE(store.wait_until(store::clock::now() - std::chrono::minutes(1), look));
}

}  // namespace
}  // namespace faust::test
