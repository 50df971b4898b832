#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include "framework/scheduler/directions.hpp"
#include "framework/scheduler/platform.hpp"
#include "framework/scheduler/random.hpp"
#include "framework/scheduler/simulation/shapes.hpp"
#include "framework/workflow/workflow.hpp"
#include "hostfiles/host_file.hpp"
#include "tests/support/expectations.hpp"

namespace faust::scheduler {
namespace {

using namespace faust::test;

platform two_hosts(double bandwidth, int cores = 1) {
  return platform_of(
      {{{"slow", {cores, 100, 0}, 1}, "", {}}, {{"fast", {cores, 100, 0}, 4}, "", {}}},
      {{"slow", "fast", bandwidth, 0}});
}

problem on(platform machines, std::vector<task> tasks, std::vector<edge> edges = {}) {
  return {std::move(machines), std::move(tasks), std::move(edges), {}, {{0}, {1}, {}}, {}};
}

// Topcuoglu, Hariri and Wu, 2002.
TEST(Planner, HeftGivesItsPapersScheduleAndThePlannerAShorterOne) {
  problem paper{{{{"1", {}}, {"2", {}}, {"3", {}}}, std::vector<link>(9, {1, 0})},
                std::vector<task>(10),
                {{0, 1, 18},
                 {0, 2, 12},
                 {0, 3, 9},
                 {0, 4, 11},
                 {0, 5, 14},
                 {1, 7, 19},
                 {1, 8, 16},
                 {2, 6, 23},
                 {3, 7, 27},
                 {3, 8, 23},
                 {4, 8, 13},
                 {5, 7, 15},
                 {6, 9, 17},
                 {7, 9, 11},
                 {8, 9, 13}},
                {},
                {},
                {14, 16, 9, 13, 19, 18, 11, 13, 19, 13, 8,  17, 12, 13, 10,
                 13, 16, 9, 7,  15, 11, 5,  11, 14, 18, 12, 20, 21, 7,  16}};
  const auto classic = heft(paper);
  std::vector<int> processors;
  std::vector<double> starts;
  for (const auto& one : classic.slots) {
    processors.push_back(one.host + 1);
    starts.push_back(one.start);
  }
  EXPECT_THAT(processors, ElementsAre(3, 1, 3, 2, 3, 2, 3, 1, 2, 2));
  EXPECT_THAT(starts, ElementsAre(0, 27, 9, 18, 28, 26, 38, 57, 56, 73));
  EXPECT_EQ(classic.makespan, 80);
  EXPECT_THAT(critical_path(paper, classic), ElementsAre(0, 3, 5, 7, 9));
  const auto better = make_plan(paper);
  EXPECT_LT(better.makespan, 80);
  EXPECT_THAT(faults_of(paper, better), IsEmpty());
}

TEST(Planner, TheCheckerFindsEachKindOfFault) {
  const auto asked = on(two_hosts(1), {{4, {}}, {4, {}}, {4, {}, 0, 0}}, {{0, 1, 2}});
  const auto faults = [&](std::vector<slot> slots) {
    return testing::PrintToString(faults_of(asked, {std::move(slots), 9, ""}));
  };
  EXPECT_EQ(faults({{1, 0, 1}, {0, 4, 8}, {0, 0, 4}}), "{}");
  EXPECT_THAT(faults({{1, 0, 1}, {0, 2, 6}, {0, 0, 4}}),
              AllOf(HasSubstr("before its inputs"), HasSubstr("overfills")));
  EXPECT_THAT(faults({{1, 0, 2}, {}, {1, 9, 10}}),
              AllOf(HasSubstr("wrong time"), HasSubstr("left out"), HasSubstr("may not have"),
                    HasSubstr("ends after")));
}

TEST(Planner, TheDataMovesOrTheJobDoesAndFilesCountWhereTheyAre) {
  for (const auto& [bytes, host] : {std::pair{10, 1}, {100, 0}}) {
    EXPECT_EQ(make_plan(on(two_hosts(1), {{1, {}, 0, 0}, {40, {}}}, {{0, 1, bytes}})).slots[1].host,
              host);
    auto stocked = on(two_hosts(1), {{40, {}}});
    stocked.stocks = {{bytes, {{0, 0}}, {0}}};
    EXPECT_EQ(make_plan(stocked).slots[0].host, host);
    stocked.stocks[0].copies.push_back({1, 5});
    EXPECT_EQ(make_plan(stocked).makespan, 15);
  }
}

TEST(Planner, TransfersOnOneLineShareItButTheSameFilesTravelOnce) {
  auto asked =
      on(two_hosts(1, 2), {{1, {}, 0, 0}, {4, {}, 0, 1}, {4, {}, 0, 1}}, {{0, 1, 10}, {0, 2, 10}});
  asked.machines.contended = true;
  EXPECT_EQ(make_plan(asked).makespan, 12);
  asked.edges[1].bytes = 9;
  EXPECT_EQ(make_plan(asked).makespan, 21);
}

TEST(Planner, AWideTaskHasItsPlaceAndOnlyShortOnesFillTheGapBeforeIt) {
  auto asked =
      on(two_hosts(1, 2), {{10, {}, 0, 0}, {5, {2, 0, 0}, 1, 0}, {8, {}, 0, 0}, {30, {}, 0, 0}});
  asked.tasks[0].running_on = 0;
  const auto made = make_plan(asked);
  EXPECT_EQ(made.slots[1].start, 10);
  EXPECT_EQ(made.slots[2].start, 0);
  EXPECT_EQ(made.slots[3].start, 15);
}

// With all that a live plan has: unlike needs, host sets, running tasks, stocks, gangs and points.
problem awkward_problem(std::uint64_t seed) {
  random_numbers random(seed);
  auto asked =
      simulation::random_problem(random.below(40), 1 + random.below(5), 1 + random.below(8), seed);
  asked.machines.contended = random.chance(0.5);
  for (auto& host : asked.machines.hosts)
    host.has = {host.has.cores / (random.chance(0.1) ? 99 : 2), 100, random.below(2)};
  asked.host_sets = {{0}, {}};
  asked.stocks = {{1'000'000'000, {{0, random.between(0, 9)}}, {}}};
  for (int t = 0; t < std::ssize(asked.tasks) && seed % 3 != 0; ++t) {
    auto& one = asked.tasks[t];
    one.needs = {random.chance(0.7) ? 1 : random.below(4), random.below(60),
                 random.chance(0.1) ? 1 : 0};
    if (one.needs.cores == 0) one.needs = {0, 0, 0};
    if (random.chance(0.1)) one.work = 0;
    if (random.chance(0.05)) one.host_set = random.below(2);
    if (random.chance(0.2)) asked.stocks[0].readers.push_back(t);
    one.priority = random.below(2);
    if (t == 0) one = {one.work, {}, 0, none, none, 0, random.between(0, 50)};
  }
  for (int member = 0; member < 2 && seed % 3 == 1; ++member)
    asked.tasks.push_back({5, {}, 0, 0, 0});
  return asked;
}

TEST(Planner, EveryPlanIsValidNoLongerThanHeftsAndTheSameAgain) {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    const auto asked = awkward_problem(seed);
    const auto made = make_plan(asked, {0.02, seed});
    ASSERT_THAT(faults_of(asked, made), IsEmpty()) << "seed " << seed;
    ASSERT_LE(made.makespan, heft(asked).makespan * (1 + 1e-9)) << "seed " << seed;
    ASSERT_EQ(made.makespan, make_plan(asked, {0.02, seed}).makespan) << "seed " << seed;
    ASSERT_EQ(directions_for(asked, made).size(), asked.tasks.size());
    if (seed % 3 == 0) {
      ASSERT_GE(made.makespan, lower_bound(asked) * (1 - 1e-9)) << "seed " << seed;
    }
  }
}

TEST(Planner, ALargePlanIsValidThoughItSeeksGapsOnlyNearItsEnd) {
  const auto asked = simulation::random_problem(6000, 8, 200, 1);
  EXPECT_THAT(faults_of(asked, make_plan(asked, {0})), IsEmpty());
}

TEST(Planner, TheCheckerKnowsGangsStocksMemoryAndRunningTasks) {
  auto asked = on(two_hosts(1, 2), {{1, {1, 60, 0}, 0, 0, 0}, {4, {}, 0, 1, 0}, {1, {1, 60, 0}}});
  const auto faults = [&](std::vector<slot> slots) {
    return testing::PrintToString(faults_of(asked, {std::move(slots), 9, ""}));
  };
  EXPECT_EQ(faults({{0, 0, 1}, {1, 0, 1}, {0, 1, 2}}), "{}");
  EXPECT_THAT(faults({{0, 0, 1}, {1, 1, 2}, {0, 1, 2}}), HasSubstr("apart from its gang"));
  EXPECT_THAT(faults({{0, 0, 1}, {1, 0, 1}, {0, 0, 1}}), HasSubstr("overfills"));
  EXPECT_THAT(faults({{0, 0, 1}, {1, 0, 1}, {2, 1, 2}}), HasSubstr("other tasks or hosts"));
  asked.stocks = {{2, {{1, 0}}, {2}}};
  EXPECT_THAT(faults({{0, 0, 1}, {1, 0, 1}, {0, 1, 2}}), HasSubstr("before its inputs"));
  asked.tasks[2].running_on = 0;
  EXPECT_THAT(faults({{0, 0, 1}, {1, 0, 1}, {0, 1, 2}}), HasSubstr("wrong time"));
}

TEST(Planner, AHigherPriorityGoesFirstAndAGangWaitsForAllItsMembersParents) {
  const auto urgent = make_plan(on(two_hosts(1), {{9, {}, 0, 0}, {1, {}, 1, 0}}));
  EXPECT_EQ(urgent.slots[1].start, 0);
  const auto gang =
      make_plan(on(two_hosts(1), {{3, {}, 0, 0}, {1, {}, 0, 0, 0}, {1, {}, 0, 1, 0}}, {{0, 2, 2}}));
  EXPECT_EQ(gang.slots[1].start, 5);
  EXPECT_EQ(gang.slots[2].start, 5);
}

TEST(Planner, ARunningTaskHasWhatIsLeftAndOneThatHasOverrunSomeMore) {
  auto asked = on(two_hosts(1), {{10, {}, 0, none, none, 0, 4}});
  EXPECT_EQ(make_plan(asked).makespan, 6);
  asked.tasks[0].elapsed = 30;
  EXPECT_GT(make_plan(asked).makespan, 5);
}

TEST(Planner, ANewPlanKeepsTheLastOnesHostsUnlessAnotherIsBetter) {
  auto asked = on(two_hosts(1), {{8, {}, 0, none, none, none, 0, 0, 0, 8}});
  for (const auto budget : {effort(), effort_to_replan()}) {
    asked.machines.hosts[1].speed = 1;
    for (const int host : {1, 0}) {
      asked.tasks[0].planned_host = host;
      EXPECT_EQ(make_plan(asked, budget).slots[0].host, host);
    }
    asked.machines.hosts[1].speed = 2;
    EXPECT_EQ(make_plan(asked, budget).slots[0].host, 1);
  }
}

TEST(Planner, FilesOnTheirWayKeepTheirLineBusy) {
  auto asked = on(two_hosts(1, 2), {{4, {}, 0, 1}, {4, {}, 0, 1}});
  asked.machines.contended = true;
  asked.stocks = {{20, {{0, 0}, {1, 7}}, {0}}, {5, {{0, 0}}, {1}}};
  EXPECT_EQ(make_plan(asked).slots[1].start, 12);
}

TEST(Planner, WhatFitsNowhereIsLeftOutWithItsDescendants) {
  const auto made = make_plan(on(two_hosts(1), {{4, {9, 0, 0}}, {4, {}}, {4, {}}}, {{0, 1, 0}}));
  EXPECT_EQ(made.slots[0].host, none);
  EXPECT_EQ(made.slots[1].host, none);
  EXPECT_EQ(made.makespan, 1);
}

TEST(Planner, OddProblemsHaveValidPlans) {
  std::vector<problem> odd(7, simulation::random_problem(12, 3, 4, 1));
  odd[0] = {};
  odd[1].machines = {};
  for (auto& one : odd[2].tasks) one.work = 0;
  odd[3].machines.hosts[0].speed = 0;
  for (auto& one : odd[4].machines.links) one.bandwidth = 0;
  for (auto& one : odd[5].edges) one.bytes = INT64_MAX;
  odd[6].tasks[0].work = forever;
  for (std::size_t n = 0; n < 2 * odd.size(); ++n) {
    auto& asked = odd[n / 2];
    asked.machines.contended = n % 2 == 1;
    const auto made = make_plan(asked, n % 2 == 0 ? effort{0.002} : effort_to_replan());
    EXPECT_THAT(faults_of(asked, made), IsEmpty()) << n;
    EXPECT_LE(lower_bound(asked), made.makespan) << n;
    EXPECT_LE(critical_path(asked, made).size(), directions_for(asked, made).size()) << n;
    EXPECT_FALSE(has_strayed(asked, 1)) << n;
  }
}

TEST(Planner, TheReferencesAreReproducedAndBeaten) {
  const char* shared = std::getenv("FAUST_SHARED");
  if (shared == nullptr) GTEST_SKIP() << "FAUST_SHARED is not set";
  const std::string folder = shared + std::string("/scheduling/");
  const auto figures = nlohmann::json::parse(std::ifstream(folder + "reference.json"));
  double product = 1;
  for (const auto& [file, ignored] : figures["lab"].items()) {
    const auto flow = workflow::read_workflow(shared + ("/conformance/workflows/" + file));
    for (const std::string hosts : {"lab", "grid"}) {
      SCOPED_TRACE(testing::Message() << file << " on " << hosts);
      const auto asked = workflow::problem_of(
          flow, workflow::platform_of(hostfiles::read_host_file(folder + hosts + ".xml")));
      const double reference = figures[hosts][file]["heft_s"];
      EXPECT_NEAR(heft(asked).makespan, reference, 0.005);
      EXPECT_NEAR(lower_bound(asked), figures[hosts][file]["lower_bound_s"], 0.005);
      const auto made = make_plan(asked, {0.05});
      EXPECT_THAT(faults_of(asked, made), IsEmpty());
      EXPECT_LE(made.makespan, reference + 0.005);
      product *= made.makespan / reference;
    }
  }
  EXPECT_LE(std::pow(product, 1.0 / 16), 0.975);
}

}  // namespace
}  // namespace faust::scheduler
