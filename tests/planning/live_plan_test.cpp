#include "tests/support/local_hosts.hpp"
#include "tests/support/paths.hpp"

namespace faust::test {
namespace {

class LivePlan : public local_hosts {
 protected:
  std::string planned_host(const std::string& selector) {
    return field_of(ok("faust plan --json " + selector), "tasks/0/host");
  }
  void await_lane(int job, const std::string& host) {
    eventually("a plan for " + host, [&] {
      return sql("select lane from faust.span where job = " + std::to_string(job)) == host;
    });
  }
};

TEST_F(LivePlan, TheDataMovesOrTheJobDoesWhicheverEndsSooner) {
  bring_up(R"(<host name="near" cores="1" speed="1"/><host name="fast" cores="1" speed="4"/>
              <link from="near" to="fast" bandwidth="1MB/s"/>)");
  const auto host_after = [&](const std::string& name, const std::string& size) {
    return ok("faust submit --hold -J make-" + name + " --on near --estimate 1s --data-volume " +
              size + " --out " + name + " -- truncate -s " + size + " " + name + " >/dev/null\n" +
              "faust submit -J " + name + " --after make-" + name +
              " --estimate 40s -- printenv FAUST_HOST >/dev/null\n" + "faust release make-" + name +
              " >/dev/null; faust wait -q " + name + "; faust logs " + name);
  };
  EXPECT_EQ(host_after("light", "1MB"), "fast");
  EXPECT_EQ(host_after("heavy", "60MB"), "near");
}

TEST_F(LivePlan, ThePlanFollowsHostsThatComeAndGoWithNoApplication) {
  bring_up(R"(<host name="slow" cores="1" speed="1"/><host name="usual" cores="1" speed="2"/>)");
  close_gate();
  ok("faust submit --on slow --estimate 1m -- flock -s gate true; faust submit --after 1 "
     "--estimate 1h -- true");
  await_lane(2, "usual");
  EXPECT_THAT(ok("faust why 2"), HasSubstr("it is planned for usual"));
  bring_up(R"(<host name="fast" cores="1" speed="8"/>)");
  await_lane(2, "fast");
  EXPECT_EQ(planned_host("2"), "fast");
  ok("faust host rm fast");
  await_lane(2, "usual");
  open_gate();
  ok("faust wait 2");
  EXPECT_EQ(shown("2", "host"), "usual");
}

TEST_F(LivePlan, WhenATaskOverrunsWhatWaitsBehindItRunsElsewhere) {
  bring_up(R"(<host name="slow" cores="1" speed="1"/><host name="fast" cores="1" speed="10"/>)");
  close_gate();
  await_state(ok("faust submit --estimate 1s -- flock -s gate true"), "running");
  EXPECT_EQ(shown("1", "host"), "fast");
  EXPECT_EQ(ok("faust run --estimate 2s -- printenv FAUST_HOST"), "slow");
}

TEST_F(LivePlan, NoHostIdlesBesideTasksThatWaitForAnothersLicence) {
  const std::string licence = R"(<resource name="licence" amount="1"/></host>)";
  bring_up(R"(<host name="a" cores="4" speed="4">)" + licence +
           R"(<host name="b" cores="4" speed="1">)" + licence);
  close_gate();
  ok("faust submit --array 1-4 --resource licence=1 --estimate 1h -- sh -c 'echo $$ >>pids; flock "
     "-s gate true'");
  await_pids("pids", 2);
  EXPECT_EQ(shown("1", "counts"), R"({"pending":2,"running":2})");
}

TEST_F(LivePlan, EstimatesThatAreLeftOutOrWrongAreLearnedFromLikeJobs) {
  bring_up(R"(<host name="only" cores="2" speed="2"/>)");
  const auto seconds_for = [&](const std::string& words) {
    return std::stod(field_of(
        ok("faust cancel --all >/dev/null; faust plan --json $(faust submit --hold " + words + ")"),
        "makespan_s"));
  };
  EXPECT_NEAR(seconds_for("--estimate 1h -- sleep 0.25"), 1800, 1);
  ok("faust run --estimate 1h -- sleep 0.25");
  const double took = std::stod(sql("select wall[1] from faust.attempt"));
  EXPECT_NEAR(seconds_for("-- sleep 0.25"), took, 0.05);
  EXPECT_NEAR(seconds_for("--estimate 1h -- sleep 0.26"), took, 0.05);
  EXPECT_NEAR(seconds_for("--estimate 4h -- sleep 7200"), 1800, 1);
  EXPECT_NEAR(seconds_for("--estimate 1h -- ./unlike"), 1800, 1);
}

TEST_F(LivePlan, AWorkflowIsReplayedAsOneGroupWithItsFilesScaled) {
  bring_up(R"(<host name="a" cores="8" speed="2"/><host name="b" cores="8" speed="1"/>)");
  const auto file = "'" + (source_folder() / "examples/workflow/survey.json").string() + "'";
  const auto tasks = ok("faust plan --effort 0 --hosts hosts.xml --json " + file +
                        R"( | grep -o '"start_s"' | wc -l)");
  ok("faust run " + file + " --replay 0.0002");
  EXPECT_EQ(shown("1", "counts"), R"({"done":)" + tasks + "}");
  EXPECT_EQ(sql("select count(*) from faust.edge e join faust.job c on c.id = e.child where "
                "abs(bytes - (select coalesce(sum(size), 0)"
                " from faust.inputs_of(c.id, 0) where producer = e.parent)) > 10"),
            "0");
  EXPECT_EQ(ok("ls $FAUST_HOME/replays"), "");
  EXPECT_THAT(sh("faust run " + file).err, HasSubstr("add --replay SCALE"));
  EXPECT_THAT(sh("faust run " + file + " --replay fast").err, HasSubstr("like 0.01"));
}

}  // namespace
}  // namespace faust::test
