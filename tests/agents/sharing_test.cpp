#include <fmt/core.h>

#include "tests/support/local_hosts.hpp"

namespace faust::test {
namespace {

class Sharing : public local_hosts {
 protected:
  void TearDown() override {
    if (!guest_.empty()) ok("(" + as_guest() + "faust down); faust user rm --cancel " + guest_);
    if (!other_store_.empty()) ok(other_store_ + "faust down");
    local_hosts::TearDown();
  }

  /// Roles belong to the server, which the tests share. The guest's own machine runs nothing.
  void add_guest(const std::string& options = "") {
    guest_ = "guest_" + database();
    uri_ = ok("faust user add " + guest_ + " " + options);
    ok("faust up --share true; " + as_guest() + "faust up --cores 0");
  }

  [[nodiscard]] std::string as_guest() const {
    return fmt::format("export FAUST_STORE='{}' FAUST_HOME='{}/guest'; ", uri_, folder().native());
  }

  /// What the hosts' idle_command prints.
  static void set_idle(int seconds) { store::write_file("idle", std::to_string(seconds)); }
  [[nodiscard]] std::string idle_command() const {
    return "cat " + (folder() / "work/idle").native();
  }

  static char state_of(pid_t pid) {
    const auto status = read(fmt::format("/proc/{}/stat", pid));
    return status.empty() ? '?' : status[status.rfind(')') + 2];
  }

  std::string guest_;
  std::string uri_;
  std::string other_store_;  // shell code that turns to it
};

using LongSharing = Sharing;

// Each task takes the same time, so the users' parts of the starts are their parts of the cores.
TEST_F(LongSharing, TwoUsersSharesConvergeOnWhatTheirFactorsSay) {
  ok("faust up --cores 4");
  add_guest();
  const auto submit = [](const char* who) {
    return fmt::format("faust submit --array 1-100000 --shell -- 'echo {} >>starts; sleep 0.1'",
                       who);
  };
  const auto guests_part_of_next = [&](int starts) {
    const auto end = std::stoi(ok("wc -l <starts")) + starts;
    eventually("more starts", [&] { return std::ssize(read("starts")) >= 2L * end; });
    return std::stod(
               ok(fmt::format("head -{} starts | tail -{} | grep -c g || true", end, starts))) /
           starts;
  };
  ok("touch starts; " + submit("f") + "; faust edit last --priority 100");
  EXPECT_EQ(guests_part_of_next(60), 0);
  ok(as_guest() + submit("g"));
  EXPECT_GT(guests_part_of_next(40), 0.75) << "the newcomer catches up";
  guests_part_of_next(60);
  EXPECT_NEAR(guests_part_of_next(160), 0.5, 0.1);
  ok("faust user priority --half-life 1s " + guest_ + " 3");
  guests_part_of_next(120);
  EXPECT_NEAR(guests_part_of_next(160), 0.25, 0.1);
  ok("faust cancel last");
}

TEST_F(Sharing, AGuestSeesAndChangesOnlyItsOwn) {
  ok("faust submit -J mine --hold -- true");
  add_guest("--priority 3");
  EXPECT_EQ(field_of(ok("faust user ls --json"), "1/share"), "0.25");
  EXPECT_EQ(ok(as_guest() + "faust run -- printenv FAUST_HOST"), store::machine_name());
  EXPECT_THAT(sh(as_guest() + "faust cancel 1").err, HasSubstr("there is no job 1"));
  EXPECT_THAT(sh(as_guest() + "faust user priority " + guest_ + " 0.1").err,
              HasSubstr("only an administrator"));
  EXPECT_THAT(sh(as_guest() + "faust host drain " + store::machine_name()).err,
              HasSubstr("belongs to the user"));
  ok("faust up --share false");
  const auto waiting = ok(as_guest() + "faust submit -- true");
  EXPECT_THAT(ok("faust run -- true; " + as_guest() + "faust why " + waiting),
              HasSubstr("pending"));
  EXPECT_THAT(sh("faust user rm " + guest_).err, HasSubstr("add --cancel"));
}

TEST_F(Sharing, AGuestsTasksHaveTheGuestsTuplesAndItsHostsAreItsOwn) {
  ok("faust up; faust tuple put box k founders");
  add_guest();
  EXPECT_EQ(ok(as_guest() + "faust tuple put box k guests; faust run -- faust tuple get box k"),
            "guests");
  EXPECT_EQ(ok("faust tuple get box k"), "founders");
  EXPECT_THAT(ok(as_guest() + "queens 6"), HasSubstr("4"));
  EXPECT_EQ(sql("select count(*) from faust.job j join faust.class c on c.id = j.class where owner "
                "= 'faust'"),
            "0");
  write("hosts.xml", R"(<host name="b" url="fork://localhost" cores="1"/>)");
  ok("faust up --hosts hosts.xml");
  for (const char* command : {"faust advert set /resources/b/commands command=drain",
                              "faust advert rm -r /resources", "faust up --hosts hosts.xml"})
    EXPECT_THAT(sh(as_guest() + command).err, HasSubstr("belongs to the user")) << command;
}

TEST_F(Sharing, NeitherPrioritiesNorChunksNorGangsLetOneUserStarveAnother) {
  ok("faust up --cores 2");
  add_guest("--priority 1000");
  for (const std::string options : {"--priority 100", "--scheme static"}) {
    const auto flood =
        ok(as_guest() + "faust submit --array 1-100000 " + options + " -- sleep 0.05");
    eventually("its start", [&] {
      return field_of(ok(as_guest() + "faust show --json " + flood), "state") == "running";
    });
    ok("faust run --timeout 1m -- true; faust run --timeout 1m --gang 2 -- true");
    ok(as_guest() + "faust cancel " + flood);
  }
  close_gate();
  ok(as_guest() +
     "for n in 1 2 3; do faust submit --priority 100 --gang 2 --shell -- 'flock -s gate echo guest "
     ">>order'; done");
  eventually("a gang",
             [&] { return sql("select count(*) from faust.span where state = 'running'") == "2"; });
  ok("faust submit -J mine --shell -- 'echo founder >>order'");
  open_gate();
  EXPECT_THAT(ok("faust wait mine; head -4 order"), HasSubstr("founder"));
}

TEST_F(Sharing, ANewPolicyKnowsTheTasksThatRunAlready) {
  close_gate();
  ok("faust submit --attribute 'Project=\"x\"' -- flock -s gate true");
  await_state("1", "running");
  ok("faust up --suspend 'TARGET.Project =?= \"x\"'");
  await_reason("1", "whose owner's policy has frozen");
  open_gate();
  ok("faust up --suspend auto; faust wait 1");
}

TEST_F(Sharing, ANiceTaskTakesOnlyIdleCoresAndGivesWay) {
  close_gate();
  ok("faust up --cores 2; faust submit -J nice --nice --priority 9 --array 0-2 -- flock -s gate "
     "true");
  await_state("nice.1", "running");
  ok("faust run -c 2 -- true");
  EXPECT_EQ(shown("nice.0", "history/0/cause") + shown("nice.1", "history/0/cause"),
            "preemptedpreempted");
  EXPECT_EQ(shown("nice.2", "attempts"), "0");
  await_state("nice.1", "running");
  ok("faust run -- true");
  EXPECT_EQ(sql("select count(*) from faust.attempt where cause = 'preempted'"), "3");
  ok("faust run --timeout 1m --scheme gss --array 1-20 -- true");
  open_gate();
  ok("faust wait nice");
}

TEST_F(Sharing, AnOwnersPoliciesStartFreezeThawAndVacateATask) {
  close_gate();
  set_idle(0);
  ok("faust up --start 'KeyboardIdle > 600' --suspend 'KeyboardIdle < 60' --continue 'KeyboardIdle "
     "> 300' "
     "--vacate 'Activity == \"Suspended\" && KeyboardIdle == 1' --idle-command '" +
     idle_command() + "'");
  ok("faust submit --shell -- 'echo $$ >pid; exec flock -s gate true'");
  await_reason(
      "1",
      "waiting for a host's owner to leave it free: the host's requirement `KeyboardIdle > 600`");
  set_idle(601);
  const pid_t task = await_pids("pid", 1)[0];
  for (const int last : {400, 1}) {
    set_idle(5);
    eventually("the task to freeze", [&] { return state_of(task) == 'T'; });
    set_idle(last);
    eventually("the task to thaw", [&] { return state_of(task) != 'T'; });
  }
  await_reason("1", "waiting for a host's owner");
  EXPECT_THAT(ok("faust show 1"), HasSubstr("its host's owner had it vacated"));
  open_gate();
  set_idle(601);
  ok("faust wait 1");
}

TEST_F(Sharing, AVacatedTaskGoesOnElsewhereAndAGangKeepsAway) {
  close_gate();
  set_idle(1000);
  bring_up(
      R"(<host name="desk" cores="4" vacate="KeyboardIdle &lt; 60" idle_command=")" +
      idle_command() +
      R"("/><host name="rack" cores="2" start="ClockMin &gt;= 0 &amp;&amp; OwnerLoadAvg &lt; 1000"/>)");
  EXPECT_EQ(ok("faust run --gang 2 -- printenv FAUST_HOST | xargs"), "rack rack");
  write("job.sh",
        "#!/bin/sh\necho $FAUST_HOST >>state; [ $FAUST_HOST = rack ] || flock -s $1/gate true\n");
  write("job.sub",
        "executable = job.sh\narguments = $ENV(PWD)\nwhen_to_transfer_output = "
        "ON_EXIT_OR_EVICT\nqueue\n");
  ok("chmod +x job.sh; faust host drain rack; faust submit job.sub");
  eventually("its state", [&] {
    return sh("cat $FAUST_HOME/agents/*/{,*/,*/*/}sandboxes/*/state").out == "desk\n";
  });
  ok("faust host drain rack --undo");
  set_idle(0);
  ok("faust wait job.sub");
  EXPECT_EQ(read("state"), "desk\nrack\n");
}

TEST_F(Sharing, DrainingMovesATaskWithACheckpointAndWithVacateAnyTask) {
  close_gate();
  bring_up(R"(<host name="a" cores="2"/><host name="b" cores="2"/>)");
  ok("faust host drain b; faust submit -J plain -- flock -s gate true\n"
     "faust submit -J saving --checkpoint state --shell -- 'echo $FAUST_HOST >>state; flock -s "
     "gate true'");
  await_file("state");
  await_state("plain", "running");
  ok("faust host drain b --undo; faust host drain a");
  eventually("it to move", [&] { return read("state") == "a\nb\n"; });
  EXPECT_EQ(shown("plain", "host"), "a");
  ok("faust host drain a --vacate --wait");
  open_gate();
  ok("faust wait plain saving");
  EXPECT_EQ(shown("plain", "host"), "b");
}

TEST_F(Sharing, AnAgentLendsIdleCoresToAnotherStoreUntilItsOwnHasWork) {
  close_gate();
  const auto other = other_store_ =
      fmt::format("unset FAUST_STORE; export FAUST_HOME='{}/other'; ", folder().native());
  const auto uri = ok("chmod 711 ..; " + other + "faust up --cores 0 >&2; faust uri");
  ok("faust up --cores 1 --flock '" + uri + "'");
  ok(other + "faust submit --shell -- 'echo $$ >>pids; exec flock -s gate true'");
  const auto first = await_pids("pids", 1);
  ok("faust submit -- flock -s gate true");
  await_gone(first);
  open_gate();
  EXPECT_THAT(ok(other + "faust wait 1; faust show 1"), HasSubstr("its host was only lent"));
  ok("faust up --flock '" + uri + "&dbname=none'");
  eventually("the problem",
             [&] { return ok("faust host ls").find("cannot flock: ") != std::string::npos; });
  ok("faust up --flock auto");
  eventually("the borrower to leave",
             [&] { return sh(other + "faust host ls | grep -w down").code == 0; });
}

}  // namespace
}  // namespace faust::test
