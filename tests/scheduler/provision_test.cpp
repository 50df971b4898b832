#include "framework/scheduler/provision.hpp"

#include <rapidcheck.h>

#include "framework/scheduler/planner.hpp"
#include "framework/scheduler/platform.hpp"
#include "tests/support/expectations.hpp"

namespace faust::scheduler {
namespace {

using namespace faust::test;
using phase = holding::phase;

pool_terms terms(int max_nodes) { return {3600, 120, max_nodes, 1, forever, 0, 1000}; }

demand tasks_of(std::int64_t count, std::optional<double> seconds = {}) {
  return {.slots = 4, .tasks = count, .seconds = seconds, .waited = 100};
}

holding held(std::int64_t id, phase state, double left = 3000) {
  return {id, state, 1, 3600, state == phase::running ? 1 : 0, left, false, 0, 300};
}

holding busy(std::int64_t id, double left = 3000) {
  auto one = held(id, phase::running, left);
  one.is_busy = true;
  return one;
}

std::vector<int> sizes(const provision& decided) {
  std::vector<int> nodes;
  nodes.reserve(decided.asks.size());
  for (const auto& wish : decided.asks) nodes.push_back(wish.nodes);
  return nodes;
}

TEST(Provision, AsksForWhatTheBacklogFillsLessWhatIsComing) {
  EXPECT_THAT(sizes(provide(terms(9), {}, {})), IsEmpty());
  EXPECT_THAT(sizes(provide(terms(9), {}, {tasks_of(9)})), ElementsAre(1, 1, 1));
  EXPECT_THAT(sizes(provide(terms(2), {}, {tasks_of(900)})), ElementsAre(1, 1));
  EXPECT_THAT(sizes(provide(terms(9), {}, {tasks_of(1), tasks_of(2)})), ElementsAre(1));
  const auto later =
      provide(terms(9), {held(7, phase::coming), held(8, phase::coming)}, {tasks_of(9)});
  EXPECT_THAT(sizes(later), ElementsAre(1));
  EXPECT_THAT(later.needed, testing::IsSupersetOf({7, 8}));
  auto wide = terms(9);
  wide.nodes_per_allocation = 4;
  EXPECT_THAT(sizes(provide(wide, {}, {tasks_of(21)})), ElementsAre(4, 2));
}

TEST(Provision, ShortTasksGetOnlyTheNodesThatTheyKeepBusy) {
  EXPECT_EQ(provide(terms(99), {}, {tasks_of(100, 0.01)}).asks.size(), 1);
  EXPECT_EQ(provide(terms(99), {}, {tasks_of(1000, 1)}).asks.size(), 25);
}

TEST(Provision, WorkThatOtherHostsFinishWithinTheQueuesWaitAsksForNothing) {
  auto slow_queue = terms(9);
  slow_queue.wait = 600;
  auto tasks = tasks_of(100, 30);
  tasks.slots_elsewhere = 8;
  EXPECT_THAT(sizes(provide(slow_queue, {}, {tasks})), IsEmpty());
  EXPECT_EQ(provide(terms(9), {}, {tasks}).asks.size(), 9);
  tasks.stalled = 700;
  EXPECT_EQ(provide(slow_queue, {}, {tasks}).asks.size(), 9);
  tasks.waited = 0;
  EXPECT_THAT(sizes(provide(terms(9), {}, {tasks})), IsEmpty());
}

TEST(Provision, IdleAllocationsGoAndSoonerIfTheyAreInTheWay) {
  auto idle = held(1, phase::running, 100);
  idle.idle_for = 10;
  EXPECT_THAT(provide(terms(1), {idle}, {}).releases, IsEmpty());
  auto too_long = tasks_of(1);
  too_long.least_time = 1000;
  const auto decided = provide(terms(1), {idle}, {too_long});
  EXPECT_THAT(decided.releases, ElementsAre(1));
  EXPECT_THAT(decided.asks, IsEmpty());
  idle.idle_for = 301;
  EXPECT_THAT(provide(terms(1), {idle}, {}).releases, ElementsAre(1));
  idle.idle_limit.reset();
  EXPECT_THAT(provide(terms(1), {idle}, {too_long}).releases, IsEmpty());
}

TEST(Provision, AGangGetsAllItsNodesAtOnceOrWaitsForThoseThatThePoolHas) {
  auto gang = tasks_of(9);
  gang.is_gang = true;
  EXPECT_THAT(sizes(provide(terms(4), {busy(1)}, {gang})), ElementsAre(3));
  EXPECT_THAT(sizes(provide(terms(2), {}, {gang})), IsEmpty());
  EXPECT_THAT(sizes(provide(terms(3), {busy(1), busy(2), busy(3)}, {gang})), IsEmpty());
  EXPECT_THAT(sizes(provide(terms(9), {}, {gang, gang})), ElementsAre(3, 3));
}

TEST(Provision, TheLastOfABudgetBuysAShorterAllocation) {
  auto poor = terms(9);
  poor.budget = 3600 + 1000;
  const auto decided = provide(poor, {}, {tasks_of(99)});
  ASSERT_EQ(decided.asks.size(), 2);
  EXPECT_EQ(decided.asks[1].walltime, 960);
}

TEST(Provision, ABatchJobIsJudgedByItsOwnWalltimeAndOneThatIsPutOffHoldsUpNoOther) {
  demand own{.least_time = 60, .only_job = 7, .walltime = 120, .lost = 6};
  EXPECT_THAT(sizes(provide(terms(1), {}, {own})), ElementsAre(1));
  own.is_put_off = true;
  const auto decided = provide(terms(1), {}, {own, tasks_of(1)});
  ASSERT_THAT(sizes(decided), ElementsAre(1));
  EXPECT_EQ(decided.asks[0].for_demand, 1);
}

TEST(Provision, AReservationBeyondALoweredLimitIsDropped) {
  auto reserved = held(3, phase::wanted);
  reserved.nodes = 4;
  const auto decided = provide(terms(2), {reserved}, {tasks_of(1)});
  EXPECT_THAT(decided.releases, ElementsAre(3));
  EXPECT_THAT(sizes(decided), ElementsAre(1));
}

TEST(Provision, NeverExceedsTheLimitsNorReleasesWhatIsBusy) {
  const auto below = [](int limit) { return *rc::gen::resize(100, rc::gen::inRange(0, limit)); };
  EXPECT_TRUE(rc::check([&] {
    pool_terms limits{
        60.0 * (1 + below(60)), 4,       1 + below(12), 1 + below(4), 600.0 * below(40),
        1.0 * below(100),       below(9)};
    std::vector<holding> holdings;
    int nodes = 0;
    double promised = 0;
    for (int id = 1, count = below(6); id <= count; ++id) {
      const int size = 1 + below(3);
      const auto& one = holdings.emplace_back(
          holding{id, static_cast<phase>(1 + below(3)), size, limits.walltime, below(size + 1),
                  1.0 * below(3600), below(2) == 1, 1.0 * below(20), 10, below(3), below(4) == 0});
      nodes += size;
      promised += size * one.walltime;
    }
    std::vector<demand> demands(static_cast<std::size_t>(below(5)));
    for (auto& one : demands) {
      one = {1 + below(8),
             1 + below(200),
             below(2) == 0 ? std::nullopt : std::optional(0.1 * below(999)),
             1.0 * below(99),
             below(4) == 0,
             below(3),
             60.0 * (1 + below(9)),
             below(9),
             1.0 * below(9),
             1.0 * below(200)};
    }
    const auto decided = provide(limits, holdings, demands);
    RC_ASSERT(std::ssize(decided.asks) <= limits.most_asked);
    for (const auto& wish : decided.asks) {
      RC_ASSERT((nodes += wish.nodes) <= *limits.max_nodes);
      RC_ASSERT((promised += wish.nodes * wish.walltime) <= limits.budget);
      RC_ASSERT(wish.walltime > demands.at(wish.for_demand).least_time);
    }
    for (const auto id : decided.releases)
      RC_ASSERT(!holdings.at(static_cast<std::size_t>(id - 1)).is_busy);
  }));
}

TEST(Provision, ThePlannerCountsAQueuesWaitAndAnAllocationsEnd) {
  const auto slot_of = [](host node, double work, bool may_be_cut = false) {
    task only{work, {}};
    only.may_be_cut = may_be_cut;
    const problem asked{platform_of({{{"laptop", {}, 1}, "", {}}, {std::move(node), "", {}}}, {}),
                        {only},
                        {},
                        {},
                        {},
                        {}};
    const auto [where, start, finish] = make_plan(asked).slots[0];
    return std::pair(where, start);
  };
  EXPECT_EQ(slot_of({"queued", {}, 4, 100}, 100), std::pair(0, 0.0));
  EXPECT_EQ(slot_of({"queued", {}, 4, 100}, 1000), std::pair(1, 100.0));
  EXPECT_EQ(slot_of({"ending", {}, 4, 0, 20, 500}, 40), std::pair(1, 0.0));
  EXPECT_EQ(slot_of({"ending", {}, 4, 0, 20, 500}, 100), std::pair(0, 0.0));
  EXPECT_EQ(slot_of({"ending", {}, 4, 0, 20, 500}, 1000), std::pair(1, 500.0));
  EXPECT_EQ(slot_of({"ending", {}, 4, 0, 20, 500}, 1000, true), std::pair(1, 0.0));
}

}  // namespace
}  // namespace faust::scheduler
