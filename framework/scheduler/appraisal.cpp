#include "framework/scheduler/appraisal.hpp"

#include <algorithm>
#include <cmath>

namespace faust::scheduler {
namespace {

template <int squarings>
double raised(double base) {
  for (int n = 0; n < squarings; ++n) base *= base;
  return base;
}

}  // namespace

appraiser::appraiser(const graph& tasks, double caution)
    : tasks_(tasks), caution_(caution), tails_(tasks.asked.tasks.size()) {
  for (const int t : tasks.children_first()) {
    const double own = tails_[t] + tasks.shortest_time(t);
    for (const auto& parent : tasks.parents(t))
      tails_[parent.task] = std::max(tails_[parent.task], own);
    if (tasks[t].planned_host != none && !tasks.is_running(t)) planned_before_.push_back(t);
  }
}

// Most changes leave the makespan as it is. A high norm of all the ends tells which bring it
// nearer.
double appraiser::crowded_end(const plan& made) const {
  double sum = 0;
  for (std::size_t t = 0; t < made.slots.size(); ++t) {
    const double share = (made.slots[t].finish + tails_[t]) / made.makespan;
    if (share > 0.7) sum += raised<6>(std::min(share, 1.0));
  }
  return made.makespan * (1 + std::log(std::max(sum, 1.0)) / 128);
}

// A norm of the ends that the plan would have if one task, each in turn, overran.
double appraiser::feared_end(const plan& made) const {
  double sum = 0;
  for (std::size_t t = 0; t < made.slots.size(); ++t) {
    const auto& [host, start, finish] = made.slots[t];
    if (host != none)
      sum += raised<5>((finish + caution_ * (finish - start) + tails_[t]) / made.makespan);
  }
  return made.makespan * std::pow(sum, 1.0 / 32);
}

// A task that changes its host has to be told so, and its files have to travel again.
double appraiser::cost_of_changes(const plan& made) const {
  const double of_telling = made.makespan / 500 / tasks_.size();
  double cost = 0;
  for (const int t : planned_before_) {
    const int host = made.slots[t].host;
    if (host == none || host == tasks_[t].planned_host) continue;
    cost += of_telling;
    for (const int place : tasks_.stocks(t)) {
      const auto [arrives, source] = tasks_.arrival_of(place, host);
      cost += (arrives - source->there_at) / 100;
    }
  }
  return cost;
}

appraiser::worth appraiser::of(const plan& made) const {
  if (made.makespan <= 0) return {0, 0};
  const double changes = cost_of_changes(made);
  if (caution_ <= 0) return {made.makespan + changes, crowded_end(made) + changes};
  const double feared = feared_end(made) + changes;
  return {feared, feared};
}

}  // namespace faust::scheduler
