// When a plan is made again, and with what effort.
#include <algorithm>
#include <cmath>

#include "framework/scheduler/directions.hpp"
#include "framework/scheduler/graph.hpp"

namespace faust::scheduler {
namespace {

constexpr double shortest_pause = 0.25;
constexpr double longest_pause = 5;

double share_of(double remaining, double share) {
  return std::max(share * remaining, shortest_pause / 2);
}

bool waits_for_its_turn(const task& one) {
  return one.planned_host != none && one.running_on == none && one.needs.cores > 0;
}

// Whether a ready task could start on some host now, and end sooner there than it is likely to.
bool leaves_room_unused(const graph& tasks, double least_gain) {
  std::vector<capacity> free;
  for (const auto& host : tasks.asked.machines.hosts) free.push_back(host.has);
  for (const auto& one : tasks.asked.tasks) {
    if (one.running_on != none) free[one.running_on].add(one.needs, -1);
  }
  for (int t = 0; t < tasks.size(); ++t) {
    const auto& one = tasks[t];
    if (!waits_for_its_turn(one) || !tasks.parents(t).empty()) continue;
    // One that is late may be as late again.
    const double likely_end = one.planned_finish + 2 * std::max(-one.planned_start, 0.0);
    for (const int host : tasks.hosts_for(t)) {
      if (!one.needs.fits_in(free[host])) continue;
      double ready = 0;
      for (const int place : tasks.stocks(t))
        ready = std::max(ready, tasks.arrival_of(place, host).first);
      if (ready + tasks.time_on(t, host) < likely_end - least_gain) return true;
    }
  }
  return false;
}

bool has_drifted(const graph& tasks, double slack) {
  for (int t = 0; t < tasks.size(); ++t) {
    const auto& one = tasks[t];
    if (waits_for_its_turn(one) && one.planned_start < -slack) return true;
    if (tasks.is_running(t) && one.planned_host != none &&
        std::abs(tasks.time_on(t, one.running_on) - one.planned_finish) > slack)
      return true;
  }
  return false;
}

double median_overrun(const graph& tasks) {
  std::vector<double> overruns;
  for (int t = 0; t < tasks.size(); ++t) {
    if (tasks.is_running(t))
      overruns.push_back(tasks[t].elapsed - tasks.whole_time_on(t, tasks[t].running_on));
  }
  std::ranges::sort(overruns);
  return overruns.empty() ? 0 : overruns[overruns.size() / 2];
}

}  // namespace

bool has_strayed(const problem& asked, double age) {
  double remaining = 0;
  for (const auto& one : asked.tasks) remaining = std::max(remaining, one.planned_finish);
  const double slack = share_of(remaining, 0.02);
  if (age < slack || std::ranges::none_of(asked.tasks, waits_for_its_turn)) return false;
  const graph tasks(asked);
  if (leaves_room_unused(tasks, share_of(remaining, 0.005))) return true;
  // While most tasks are far past their estimates, each plan is as wrong as the last.
  return age > median_overrun(tasks) / 4 && has_drifted(tasks, slack);
}

effort effort_to_replan() { return {.share = 0.001, .caution = 0.5}; }

double pause_between_looks(double remaining) {
  return std::clamp(remaining / 200, shortest_pause, longest_pause);
}

}  // namespace faust::scheduler
