#include <fmt/core.h>
#include <sys/wait.h>

#include <sstream>

#include "cli/plan_report.hpp"
#include "hostfiles/host_file.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/scratch.hpp"
#include "tests/workflow/samples.hpp"

namespace faust::test {
namespace {

class PlanCommand : public scratch_test {
 protected:
  /// Runs shell code in the scratch folder, with no store in sight, and returns its exit code.
  int sh(const std::string& code) {
    set_variable("FAUST_HOME", folder() / "home");
    set_variable("PATH", (build_folder() / "bin").string() + ":/usr/bin:/bin");
    set_variable("EXAMPLES", examples_);
    return WEXITSTATUS(std::system(fmt::format("cd && {{ {}; }} >out 2>err", code).c_str()));
  }
  int plan_survey(const std::string& flags) {
    return sh(R"(faust plan "$EXAMPLES/survey.json" --hosts "$EXAMPLES/grid.xml" )" + flags);
  }
  std::string read(const std::string& file) {
    return (std::ostringstream() << std::ifstream(folder() / file).rdbuf()).str();
  }

  const std::string examples_ = source_folder() / "examples/workflow";
};

TEST_F(PlanCommand, TheJsonIsAPlanThatCanBeCarriedOut) {
  const auto flow = workflow::read_workflow(examples_ + "/survey.json");
  const auto asked =
      problem_of(flow, workflow::platform_of(hostfiles::read_host_file(examples_ + "/grid.xml")));
  std::vector<double> makespans;
  for (const std::string flags : {"--method heft", "--effort 0.05", "--effort 0.05 --contention"}) {
    ASSERT_EQ(plan_survey("--json " + flags), 0);
    const auto said = nlohmann::json::parse(read("out"));
    scheduler::plan made{{}, said["makespan_s"], ""};
    for (const auto& task : said["tasks"]) {
      const auto& hosts = asked.machines.hosts;
      const auto host =
          std::ranges::find(hosts, task["host"].get<std::string>(), &scheduler::host::name);
      EXPECT_EQ(task["id"], flow.tasks.at(made.slots.size()).id);
      made.slots.push_back(
          {static_cast<int>(host - hosts.begin()), task["start_s"], task["finish_s"]});
    }
    EXPECT_THAT(faults_of(asked, made), IsEmpty());
    EXPECT_EQ(said["lower_bound_s"], lower_bound(asked));
    EXPECT_EQ(said["critical_path"].back(), "report");
    makespans.push_back(made.makespan);
  }
  EXPECT_LE(makespans[1], makespans[0]);
  EXPECT_EQ(read("err"), "");
  EXPECT_FALSE(std::filesystem::exists(folder() / "home"));
}

TEST_F(PlanCommand, ALongTableIsCutAndWithNoHostsThisMachineIsTaken) {
  std::string tasks = R"({"id": "t0"})";
  for (int n = 1; n < 60; ++n)
    tasks += fmt::format(R"(, {{"id": "t{}", "parents": ["t{}"]}})", n, n - 1);
  write("chain.json", wfformat(tasks));
  ASSERT_EQ(sh("gzip <chain.json | faust plan - --effort 0"), 0);
  EXPECT_THAT(read("err"), HasSubstr("planning for this machine's"));
  EXPECT_THAT(read("out"), AllOf(HasSubstr("Finishes after  60.00 s"), HasSubstr("t59\n"),
                                 HasSubstr("10 tasks not listed"), Not(HasSubstr("t30\n"))));
  ASSERT_EQ(sh("faust plan chain.json --effort 0 --all"), 0);
  EXPECT_THAT(read("out"), AllOf(HasSubstr("t30\n"), Not(HasSubstr("not listed"))));
}

TEST_F(PlanCommand, BadRequestsAreExplained) {
  write("w.json", wfformat(R"({"id": "wide"})", "", R"({"id": "wide", "coreCount": 9})"));
  for (const auto& [words, expected] : std::vector<std::pair<std::string, std::string>>{
           {R"(w.json --hosts "$EXAMPLES/grid.xml")",
            R"(task "wide" fits no host: it needs 9 cores, and the largest host, "rented", has 4)"},
           {"nothing --hosts w.json", "there is no file \"nothing\""},
           {"w.json w.json", "one workflow file at a time"},
           {"w.json --effort nan", "--effort"},
           {"w.json --method fast", "write best or heft"},
           {"w.json --svg ./w.json", "would overwrite"}}) {
    EXPECT_EQ(sh("faust plan " + words), 2);
    EXPECT_THAT(read("err"), HasSubstr(expected));
  }
  EXPECT_EQ(plan_survey("--effort 0 --svg no/such.svg"), 2);
  EXPECT_THAT(read("err"), HasSubstr("cannot write no/such.svg"));
}

/// Tasks of 1 s, one after the other on a host's only core.
cli::plan_report queue_of(int count) {
  cli::plan_report report;
  report.asked.machines = {{{"one", {}, 1}}, {{}}};
  for (int n = 0; n < count; ++n) {
    report.asked.tasks.emplace_back().work = 1;
    report.made.slots.push_back({0, 1.0 * n, n + 1.0});
    report.ids.push_back("t" + std::to_string(n));
    report.kinds.push_back("kind " + std::to_string(n % 12));
  }
  report.made.makespan = count;
  return report;
}

TEST_F(PlanCommand, TheChartIsWellFormedWhateverTheNames) {
  auto report = queue_of(2);
  report.title = report.ids[0] = report.kinds[0] = report.asked.machines.hosts[0].name =
      "<script>&\"]]>\x01\xFF\xEF\xBF\xBF é";
  write("odd.svg", plan_svg(report));
  EXPECT_THAT(read("odd.svg"), AllOf(Not(HasSubstr("<script")), HasSubstr("\\x01\\xff\uFFFD é")));
  write("empty.svg", plan_svg(queue_of(0)));
  write("long.svg", plan_svg(queue_of(10'000)));
  EXPECT_LT(read("long.svg").size(), 400'000);
  EXPECT_THAT(read("long.svg"), HasSubstr("2 other kinds"));
  ASSERT_EQ(plan_survey("--effort 0 --svg survey.svg"), 0);
  EXPECT_THAT(read("survey.svg"), AllOf(HasSubstr("<title>stack-a\n"), HasSubstr("critical path")));
  EXPECT_EQ(sh("xmllint --noout *.svg"), 0) << read("err");
}

TEST(PlanReport, HiddenTasksAreLeftOutAndThoseWithNoHostAreNull) {
  auto report = queue_of(5);
  report.shown = {false, true, false, false, true};
  report.asked.tasks[4].needs.cores = 2;
  report.made.slots[4] = {};
  const auto said = plan_json(report);
  EXPECT_EQ(said["makespan_s"], 2);
  EXPECT_EQ(said["lower_bound_s"], 1);
  EXPECT_EQ(said["critical_path"].dump(), R"(["t1"])");
  EXPECT_EQ(said["tasks"].dump(),
            R"([{"id":"t1","host":"one","start_s":1.0,"finish_s":2.0,"cores":1},)"
            R"({"id":"t4","host":null,"start_s":null,"finish_s":null,"cores":2}])");
  EXPECT_THAT(plan_svg(report), AllOf(HasSubstr(">t1\n"), Not(HasSubstr(">t2\n"))));
}

}  // namespace
}  // namespace faust::test
