#include "framework/scheduler/planner.hpp"

#include <algorithm>
#include <cmath>

#include "framework/scheduler/portfolio.hpp"
#include "framework/scheduler/search.hpp"

namespace faust::scheduler {
namespace {

constexpr double usual_steps = 1.2e7;
constexpr std::size_t recipes_always_tried = 5;
constexpr std::size_t starts_searched = 4;

// The literature's HEFT has a processor for each core, which needs tasks that are alike in that.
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
  return cores * std::max(static_cast<double>(asked.tasks.size()), 100.0) <= 5e6;
}

plan heft_of(const graph& tasks) {
  return placer(tasks, {.by_core = can_go_by_core(tasks.asked)})
      .place({"HEFT", upward_ranks(tasks)});
}

// Caution costs time if the estimates are right. They have been, if the last plan still holds.
bool has_been_surprised(const graph& tasks) {
  const auto again = last_plan(tasks);
  if (!again) return true;
  const auto made = placer(tasks).place(*again);
  for (int t = 0; t < tasks.size(); ++t) {
    if (tasks[t].planned_host != none && made.slots[t].host != none &&
        std::abs(made.slots[t].finish - tasks[t].planned_finish) > made.makespan / 200)
      return true;
  }
  return false;
}

// A small graph is planned while its submitter waits, and has few plans to choose from.
double steps_for(const graph& tasks, double share) {
  const double enough = 1e5 + 4 * std::pow(tasks.size(), 3);
  return std::min(share * usual_steps, std::max(share, 1.0) * enough);
}

std::vector<search::candidate> starts_for(search& trials, const graph& tasks, double steps) {
  std::vector<search::candidate> starts;
  const auto recipes = portfolio(tasks);
  const double for_recipes = std::max(steps / 2, usual_steps / 30);
  for (std::size_t n = 0; n < recipes.size(); ++n) {
    if (n >= recipes_always_tried && trials.steps() > for_recipes) break;
    if (auto how = recipes[n]()) starts.push_back(trials.attempt(std::move(*how)));
  }
  for (std::size_t n = 0, count = starts.size(); n < count && trials.steps() < steps / 4; ++n)
    starts.push_back(trials.there_and_back(starts[n], false));
  return starts;
}

// By halving, so that the better starts get more of the budget.
void improve(search& trials, std::vector<search::candidate> starts, double steps) {
  const double each_round = steps / 4;
  for (auto kept = starts_searched; kept > 0; kept /= 2) {
    std::ranges::stable_sort(starts, {}, [](const auto& one) { return one.worth.energy; });
    starts.resize(std::min(starts.size(), kept));
    for (auto& start : starts)
      start = trials.improve(std::move(start), each_round / static_cast<double>(starts.size()));
  }
  trials.improve(trials.attempt(frozen(trials.best().made)), each_round);
}

}  // namespace

plan heft(const problem& asked) { return heft_of(graph(asked)); }

plan make_plan(const problem& asked, effort budget) {
  const graph tasks(asked);
  if (budget.caution > 0 && !has_been_surprised(tasks)) budget.caution = 0;
  search trials(tasks, budget);
  const double steps = steps_for(tasks, budget.share);
  auto starts = starts_for(trials, tasks, steps);
  if (trials.steps() < steps) improve(trials, std::move(starts), steps - trials.steps());
  if (budget.caution > 0) return trials.best().made;
  auto classic = heft_of(tasks);
  return classic.makespan < trials.best().made.makespan ? classic : trials.best().made;
}

}  // namespace faust::scheduler
