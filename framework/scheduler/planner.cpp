#include "framework/scheduler/planner.hpp"

#include <algorithm>

#include "framework/scheduler/portfolio.hpp"
#include "framework/scheduler/search.hpp"

namespace faust::scheduler {
namespace {

constexpr double usual_steps = 1.2e7;
constexpr int usual_tries_per_task = 150;
constexpr std::size_t starts_searched = 4;

// The literature's HEFT has a processor for each core, which needs tasks that are all alike in
// that.
bool can_go_by_core(const problem& asked) {
  std::int64_t most_memory = 0;
  for (const auto& one : asked.tasks) {
    if (one.needs.cores != 1 || one.needs.gpus > 0 || one.gang != none || one.running_on != none)
      return false;
    most_memory = std::max(most_memory, one.needs.memory);
  }
  double cores = 0;
  for (const auto& one : asked.machines.hosts) {
    if (one.has.cores > 0 && most_memory > one.has.memory / one.has.cores) return false;
    cores += one.has.cores;
  }
  return cores * static_cast<double>(asked.tasks.size()) <= 5e6;
}

plan heft_of(const graph& tasks) {
  return placer(tasks, can_go_by_core(tasks.asked)).place({"HEFT", upward_ranks(tasks)});
}

}  // namespace

plan heft(const problem& asked) { return heft_of(graph(asked)); }

plan make_plan(const problem& asked, effort budget) {
  const graph tasks(asked);
  search trials(tasks, budget.seed);
  const double steps = budget.share * usual_steps;
  const auto tries =
      static_cast<int>(std::min(budget.share * usual_tries_per_task * tasks.size(), 1e9));

  std::vector<search::candidate> starts;
  const auto recipes = portfolio(tasks);
  for (std::size_t n = 0; n < recipes.size() && (n < 4 || trials.steps() < usual_steps / 2); ++n) {
    if (auto how = recipes[n]()) starts.push_back(trials.attempt(std::move(*how)));
  }
  auto classic = can_go_by_core(asked) ? heft_of(tasks) : trials.best().made;
  for (std::size_t n = 0, count = starts.size(); n < count && trials.steps() < steps / 4; ++n)
    starts.push_back(trials.there_and_back(starts[n], false));

  // Halving: the better starts get more of the budget.
  const double each_round = std::max(steps - trials.steps(), 0.0) / 4;
  for (auto kept = starts_searched; kept > 0 && each_round > 0; kept /= 2) {
    std::ranges::stable_sort(starts, {}, &search::candidate::energy);
    starts.resize(std::min(starts.size(), kept));
    for (auto& start : starts)
      start = trials.improve(std::move(start), each_round / static_cast<double>(kept),
                             tries / 4 / static_cast<int>(kept));
  }
  if (each_round > 0)
    trials.improve(trials.attempt(frozen(trials.best().made)), each_round, tries / 4);
  return classic.makespan < trials.best().made.makespan ? classic : trials.best().made;
}

}  // namespace faust::scheduler
