#include "framework/scheduler/simulation/simulation.hpp"

#include "framework/scheduler/directions.hpp"
#include "framework/scheduler/platform.hpp"
#include "framework/scheduler/simulation/shapes.hpp"
#include "tests/support/expectations.hpp"

namespace faust::scheduler::simulation {
namespace {

using namespace faust::test;

problem on_two_hosts(int cores, std::vector<task> tasks, std::vector<edge> edges = {}) {
  auto machines = platform_of(
      {{{"a", {cores, 0, 0}, 1}, "", {}}, {{"b", {cores, 0, 0}, 1}, "", {}}}, {{"a", "b", 1, 0}});
  return {std::move(machines), std::move(tasks), std::move(edges), {}, {{0}, {1}}, {}};
}

problem scaled(problem asked, double factor) {
  for (auto& one : asked.tasks) one.work *= factor;
  return asked;
}

TEST(Simulation, TransfersShareALineEquallyOrWaitTheirTurn) {
  auto asked =
      on_two_hosts(2, {{1, {}, 0, 0}, {100, {}, 0, 1}, {1, {}, 0, 1}}, {{0, 1, 10}, {0, 2, 20}});
  EXPECT_EQ(dispatch(asked, asked, heft(asked)).makespan, 111);
  asked.machines.contended = true;
  EXPECT_EQ(dispatch(asked, asked, heft(asked), {.replans = false}).makespan, 121);
  EXPECT_EQ(dispatch(asked, asked, heft(asked), {.replans = false, .fetches_at_once = 1}).makespan,
            111);
}

TEST(Simulation, ATaskHoldsItsCoreWhileItsInputsCome) {
  const auto asked =
      on_two_hosts(1, {{1, {}, 0, 0}, {5, {}, 0, 1}, {11, {}, 0, 1}, {2, {}, 0, 1}}, {{0, 1, 10}});
  const plan made{{{0, 0, 1}, {1, 11, 16}, {1, 0, 11}, {1, 16, 18}}, 18, ""};
  auto truth = asked;
  truth.tasks[2].work = 2;
  EXPECT_EQ(dispatch(truth, asked, made, {.replans = false}).makespan, 18);
}

TEST(Simulation, AWideTaskHoldsBackNarrowOnesThatWouldDelayIt) {
  const auto asked = on_two_hosts(
      2, {{4, {}, 2, 0}, {10, {}, 2, 0}, {5, {2, 0, 0}, 1, 0}, {20, {}, 0, 0}, {3, {}, 0, 0}});
  EXPECT_EQ(dispatch(asked, asked, make_plan(asked), {.replans = false}).makespan, 35);
}

TEST(Directions, ATaskWaitsForItsDataAndIsNotOfferedWhereThatIsNot) {
  auto asked = on_two_hosts(1, {{9, {}, 0, 0}, {9, {}, 0, 1}, {1, {}}, {1, {}}, {1, {}, 0, 1}},
                            {{0, 4, 50}});
  asked.stocks = {{1000, {{0, 0}}, {2}}};
  const plan made{{{0, 0, 9}, {1, 0, 9}, {0, 10, 11}, {0, 9, 10}, {1, 59, 60}}, 60, ""};
  const auto told = directions_for(asked, made);
  EXPECT_THAT(told[2].helpers, IsEmpty());
  EXPECT_THAT(told[3].helpers, ElementsAre(1));
  EXPECT_GT(told[3].rank, told[2].rank);
  EXPECT_EQ(told[3].not_before, 0);
  EXPECT_EQ(told[4].not_before, 59);
  EXPECT_GT(told[2].open_at, 1000);
}

TEST(Directions, ATaskBehindAnOverrunIsOfferedToASlowerHostThatIdles) {
  auto asked =
      on_two_hosts(1, {{1, {}, 0, none, none, 1, 100}, {10, {}, 0, none, none, none, 0, 1, 0, 1}});
  asked.machines.hosts[1].speed = 10;
  const plan made{{{1, 0, 40}, {1, 40, 41}}, 41, ""};
  EXPECT_THAT(directions_for(asked, made)[1].helpers, ElementsAre(0));
}

TEST(Directions, APlanHasStrayedWhenTasksAreLateOrRoomIsUnused) {
  auto asked = on_two_hosts(
      1, {{10, {}, 0, 0, none, 0, 4, 0, -4, 6}, {10, {}, 0, 0, none, none, 0, 0, 6, 16}});
  EXPECT_FALSE(has_strayed(asked, 4));
  asked.tasks[1].host_set = none;
  EXPECT_TRUE(has_strayed(asked, 4));
  EXPECT_FALSE(has_strayed(asked, 0.01));
  asked = on_two_hosts(
      1, {{10, {}, 0, 0, none, 0, 12, 0, -12, -2}, {10, {}, 0, 0, none, none, 0, 0, -2, 8}});
  EXPECT_TRUE(has_strayed(asked, 12));
}

TEST(Dispatch, KeepsToThePlanWithTrueTimesAndBeatsAFixedOneWithWrongOnes) {
  double gain = 1;
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    auto asked = random_problem(120, 3, 40, seed);
    const auto made = make_plan(asked, {0.02});
    EXPECT_NEAR(dispatch(asked, asked, made).makespan / made.makespan, 1, 0.05);
    EXPECT_NEAR(follow_plan(asked, heft(asked)), heft(asked).makespan, 1e-6);
    const auto truth = with_noise(asked, 2, seed);
    gain *= dispatch(truth, asked, made).makespan / follow_plan(truth, heft(asked));
    asked.machines.contended = true;
    const auto sharing = make_plan(asked, {0.02});
    EXPECT_NEAR(dispatch(asked, asked, sharing).makespan / sharing.makespan, 1, 0.15);
  }
  EXPECT_LT(gain, 1);
}

TEST(Dispatch, ABagOfTasksWithEstimatesFarOffDoesAboutAsWellAsInOneQueue) {
  const auto bag = random_problem(300, 3, 300, 1);
  for (const double factor : {0.1, 10.0}) {
    const auto truth = scaled(with_noise(bag, 2, 1), factor);
    EXPECT_LT(dispatch(truth, bag, make_plan(bag, {0})).makespan, 1.1 * plain_queue(truth));
  }
}

TEST(Dispatch, LikeTasksOnLikeHostsNeedNoNewPlanToDoAsWellAsInOneQueue) {
  const auto bag = on_two_hosts(4, std::vector<task>(400, {20, {}}));
  for (const double factor : {0.1, 1.0, 10.0}) {
    const auto truth = scaled(with_noise(bag, 4, 1), factor);
    EXPECT_LT(dispatch(truth, bag, make_plan(bag, {0}), {.replans = false}).makespan,
              1.03 * plain_queue(truth));
  }
}

TEST(Dispatch, AHostDoesNotIdleUntilItsPlannedTimesWhenTasksEndFarSooner) {
  const auto asked =
      on_two_hosts(1, {{100, {}, 0, 0}, {100, {}, 0, 1}, {100, {}, 0, 0}}, {{0, 1, 1}, {1, 2, 1}});
  EXPECT_LT(dispatch(scaled(asked, 0.1), asked, make_plan(asked)).makespan, 1.25 * 32);
}

TEST(Dispatch, EveryRunEndsThoughItsPlanIsNeverRenewedAndAHostGoes) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    auto asked =
        random_problem(static_cast<shape>(seed % 5), 40, 8, random_platform(3, 2, seed), seed);
    asked.machines.contended = seed % 2 == 0;
    for (std::size_t t = 0; t < asked.tasks.size(); t += 3)
      asked.tasks[t].needs.cores = static_cast<int>(t / 3 % 3);
    const auto made = make_plan(asked, {0});
    const conditions given{.replans = seed % 3 == 0,
                           .changes = {{made.makespan / 20, made.slots[1].host, false}}};
    EXPECT_LT(dispatch(with_noise(asked, 10, seed), asked, made, given).makespan, forever) << seed;
  }
}

TEST(Dispatch, AHostThatComesGetsItsShareAndOneThatGoesLosesOnlyWhatItRan) {
  const auto bag = on_two_hosts(1, std::vector<task>(20, {10, {}}));
  auto alone = bag;
  alone.machines.hosts[1].has.cores = 0;
  EXPECT_EQ(dispatch(bag, bag, make_plan(alone), {.changes = {{20, 1, true}}}).makespan, 110);
  EXPECT_EQ(dispatch(bag, bag, make_plan(bag), {.changes = {{55, 1, false}}}).makespan, 150);
}

}  // namespace
}  // namespace faust::scheduler::simulation
