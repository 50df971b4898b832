#include <fmt/core.h>

#include <faust/faust.hpp>
#include <future>

#include "advert/process.hpp"
#include "tests/support/workbench.hpp"

namespace faust::test {
namespace {

using namespace std::chrono_literals;

class Resources : public workbench {
 protected:
  static resource local(const std::string& name) {
    return resource("fork://localhost").set_attribute("name", name).set_attribute("cores", "1");
  }

  void up_with_two_hosts() {
    write("hosts.xml", R"(<hosts><host name="good" url="fork://localhost" cores="1" site="lab"/>
                                 <host name="bad" url="fork://localhost" cores="1"/></hosts>)");
    ok("faust up --hosts hosts.xml");
  }

  std::string state_of(const std::string& host) {
    return field_of(ok("faust host ls --json " + host), "0/state");
  }
};

TEST_F(Resources, AServiceRunsItsJobsOnItsResourcesAndManagesThem) {
  job::service s("app", {local("one"), local("two")});
  ASSERT_EQ(s.list_resources().size(), 2);
  const auto one = s.get_resource("one");
  EXPECT_TRUE(one.ping());
  one.drain();
  EXPECT_EQ(one.get_state().state, "draining");

  job::description jd;
  jd.set_attribute(attribute::executable, "printenv")
      .set_attribute(attribute::arguments, "FAUST_HOST");
  const auto run = [&] {
    const auto jobs = s.create_job_group(std::vector(2, jd));
    jobs.run();
    jobs.wait();
    return jobs.get_output();
  };
  EXPECT_EQ(run(), "two\ntwo\n");
  one.resume();
  s.get_resource("two").remove();
  EXPECT_EQ(run(), "one\none\n");
  EXPECT_THAT(refusal_of<not_found>([&] { return s.get_resource("two"); }),
              HasSubstr("no host is named"));
  EXPECT_THAT(refusal_of([] { resource("a").set_attribute("core", "1"); }),
              HasSubstr("did you mean \"cores\"?"));
  EXPECT_THAT(refusal_of([] { return resource("a").get_state(); }),
              HasSubstr("only a description"));
}

TEST_F(Resources, ResmonHasTheLatestStateABoundedHistoryAndChanges) {
  write(
      "hosts.xml",
      fmt::format(R"(<host name="box" url="fork://localhost" cores="3" speed="1.5" interval="100ms">
      <attribute name="HasMatlab" value="true"/>
      <directory name="work" path="{}"><probe measures="quota_total">echo 7</probe></directory></host>)",
                  folder().string()));
  const job::service s("app", "hosts.xml");
  const auto monitor = s.get_resmon();
  eventually("the probe",
             [&] { return monitor.get("box").attributes.contains("directory.work.quota_total"); });
  const auto state = monitor.get("box");
  EXPECT_EQ(std::tuple(state.cores, state.speed, state.attributes.at("attribute.HasMatlab")),
            std::tuple(3, 1.5, "true"));
  EXPECT_TRUE(state.load && state.memory_available > 0 && state.network_sent_rate);
  EXPECT_EQ(state.directories.back().quota_total, 7 << 20);
  EXPECT_GT(state.directories.back().space_total, 0);

  sql("insert into faust.host_sample select 'box', now() - n * interval '1 minute', '{}' from "
      "generate_series(1, 4000) n");
  eventually("old samples to go", [&] { return monitor.history("box", 9999).size() == 2880; });
  EXPECT_TRUE(monitor.history("box", 1).at(0).load);

  std::promise<void> drained;
  std::once_flag once;
  const auto watching = monitor.on_change([&](const resource_state& now) {
    if (now.name == "box" && now.state == "draining")
      std::call_once(once, [&] { drained.set_value(); });
  });
  ok("faust host drain box");
  EXPECT_EQ(drained.get_future().wait_for(60s), std::future_status::ready);
}

TEST_F(Resources, JobsGoToTheHostsOrSitesTheyNameAndADrainedHostFinishesItsOwn) {
  up_with_two_hosts();
  EXPECT_EQ(ok("faust run --array 1-6 --on lab -- printenv FAUST_HOST | uniq"), "good");
  EXPECT_THAT(sh("faust submit --on god -- true").err, HasSubstr("did you mean \"good\"?"));
  close_gate();
  ok("faust submit -J running --on bad -- flock -s gate true");
  await_state("running", "running");
  ok("faust host drain bad; faust submit -J stuck --on bad -- true");
  open_gate();
  EXPECT_EQ(ok("faust host drain --wait bad"), "bad is drained");
  EXPECT_EQ(shown("running"), "done");
  ok("faust down; faust up");
  EXPECT_THAT(ok("faust why stuck"), HasSubstr("bad is draining"));
  ok("faust edit stuck --on '*'; faust wait -q stuck");
  EXPECT_EQ(shown("stuck", "host"), "good");
}

TEST_F(Resources, AChangedDescriptionIsTakenWithoutDisturbingTasks) {
  close_gate();
  ok("faust host add localhost --name box --cores 1; faust submit -- flock -s gate true");
  await_state("1", "running");
  EXPECT_THAT(ok("faust host add box --cores 2"), HasSubstr("box is up: 2 cores"));
  EXPECT_EQ(ok("faust run -- printenv FAUST_HOST"), "box");
  EXPECT_EQ(shown("1", "attempts"), "1");
  open_gate();
  EXPECT_EQ(ok("faust host rm box >/dev/null; faust run -- printenv FAUST_HOST"),
            store::machine_name());
}

// H9
TEST_F(Resources, AHostThatFailsEverythingIsSetAsideAndCostsNoRetry) {
  up_with_two_hosts();
  close_gate();
  ok("faust submit -J all --array 1-30 --shell -- 'test $FAUST_HOST = good && flock -s gate true'; "
     "faust submit -J child --after all -- true");
  eventually("bad to be set aside", [&] { return state_of("bad") == "set aside"; });
  open_gate();
  ok("faust wait -q all child");
  EXPECT_THAT(ok("faust host ls"), HasSubstr("while another host succeeded"));
  ok("faust run --on bad -- true; faust host drain --undo bad");
  EXPECT_EQ(state_of("bad"), "up");
}

TEST_F(Resources, ARetryGoesToAnIdleHostRatherThanTheOneThatFailedIt) {
  up_with_two_hosts();
  close_gate();
  ok("faust host drain good; faust submit --retries 1 --shell -- "
     "'flock -s gate true; test $FAUST_HOST = good'");
  await_state("1", "running");
  ok("faust host drain --undo good");
  eventually("good to ask for work",
             [&] { return sql("select hungry from faust.agent where host = 'good'") == "t"; });
  open_gate();
  ok("faust wait 1");
  EXPECT_EQ(shown("1", "attempts"), "2");
}

TEST_F(Resources, TasksThatFailAnywhereSetNoHostAsideAndRunOnce) {
  up_with_two_hosts();
  ok("faust run --array 1-4 -- true");
  EXPECT_EQ(sh("faust run --array 1-40 --shell -- 'echo >>runs; exit 3'").code, 1);
  EXPECT_EQ(ok("wc -l <runs"), "40");
  EXPECT_EQ(state_of("good") + state_of("bad"), "upup");
}

TEST_F(Resources, CheckNamesTheDirectoriesThatTheOriginalFilesLack) {
  const auto shared = store::environment_variable("FAUST_SHARED");
  if (!shared) GTEST_SKIP() << "FAUST_SHARED is not set";
  const auto checked = sh("faust host check " + *shared + "/conformance/hostfiles/linuxbox.faust");
  EXPECT_EQ(checked.code, 1);
  EXPECT_THAT(checked.out, AllOf(HasSubstr("/home/someone"), HasSubstr("/scratch")));
  EXPECT_THAT(checked.err, HasSubstr("saga_root_path"));
}

}  // namespace
}  // namespace faust::test
