#include "framework/scheduler/directions.hpp"

#include <algorithm>
#include <cmath>

#include "framework/scheduler/analysis.hpp"
#include "framework/scheduler/timeline.hpp"

namespace faust::scheduler {
double K[8] = {1, 0.5, 10, 0.01, 0.01, 0, 0, 0};
namespace {

constexpr std::size_t most_helpers = 8;
constexpr double shortest_pause = 0.25;

class director {
 public:
  director(const problem& asked, const plan& made)
      : tasks_(asked), made_(made), pause_(pause_between_looks(made.makespan)) {
    for (const auto& host : asked.machines.hosts) hosts_.emplace_back(host.has);
    std::vector<int> by_start = tasks_.order;
    std::ranges::stable_sort(by_start, {}, [&](int t) { return made.slots[t].start; });
    for (const int t : by_start) {
      const auto& [host, start, finish] = made.slots[t];
      if (host != none) hosts_[host].take(start, finish, tasks_[t].needs);
    }
  }

  [[nodiscard]] direction direct(int t) const {
    const auto& [host, start, finish] = made_.slots[t];
    if (host == none || tasks_.is_running(t)) return {};
    double ready = 0;
    for (const auto& parent : tasks_.parents(t))
      ready = std::max(ready, made_.slots[parent.task].finish);
    direction told{host, made_.makespan - start, 0, {}, 0};
    // Where the plan leaves room unused, it is for a task that matters more, or the data is not
    // there.
    const double room_at = hosts_[host].earliest(ready, 0, tasks_[t].needs, start - 1e-6);
    if (room_at < forever && K[0] > 0) told.not_before = start;

    std::vector<std::pair<double, int>> others;
    double dearest_move = 0;
    for (const int other : tasks_.hosts_for(t)) {
      if (other == host) continue;
      const double moving = cost_of_moving(t, other);
      const double there = moving + tasks_.time_on(t, other);
      dearest_move = std::max(dearest_move, moving);
      // A long task can wait for the next plan, which sees more.
      if (there <= (1 + K[1]) * (finish - start) + std::min(start - ready, pause_) &&
          there <= K[2] * pause_)
        others.emplace_back(there + 1e-9 * ((other + t) % tasks_.hosts()), other);
    }
    const auto count = static_cast<std::ptrdiff_t>(std::min(others.size(), most_helpers));
    std::ranges::partial_sort(others, others.begin() + count);
    for (std::ptrdiff_t n = 0; n < count; ++n) told.helpers.push_back(others[n].second);
    told.open_at = finish + dearest_move + 4 * pause_ + made_.makespan / 20;
    return told;
  }

 private:
  // Its inputs come only once it has started there, and its outputs are expected elsewhere.
  [[nodiscard]] double cost_of_moving(int t, int other) const {
    double in = 0;
    double out = 0;
    for (const auto& parent : tasks_.parents(t))
      in += tasks_.transfer(made_.slots[parent.task].host, other, parent.bytes);
    for (const int place : tasks_.stocks(t)) in += tasks_.arrival_of(place, other).first;
    for (const auto& [child, payload, bytes] : tasks_.children(t)) {
      if (const int next = made_.slots[child].host; next != none)
        out = std::max(out, tasks_.transfer(other, next, bytes) -
                                tasks_.transfer(made_.slots[t].host, next, bytes));
    }
    return in + out;
  }

  graph tasks_;
  const plan& made_;
  double pause_;
  std::vector<timeline> hosts_;
};

}  // namespace

std::vector<direction> directions_for(const problem& asked, const plan& made) {
  const director from(asked, made);
  std::vector<direction> all;
  all.reserve(asked.tasks.size());
  for (int t = 0; t < std::ssize(asked.tasks); ++t) all.push_back(from.direct(t));
  return all;
}

bool has_strayed(const problem& asked, double age) {
  const graph tasks(asked);
  double remaining = 0;
  std::vector<capacity> free;
  for (const auto& host : asked.machines.hosts) free.push_back(host.has);
  for (const auto& one : asked.tasks) {
    remaining = std::max(remaining, one.planned_finish);
    if (one.running_on != none) free[one.running_on].add(one.needs, -1);
  }
  const double slack = std::max(shortest_pause / 2, K[3] * remaining);
  if (age < slack / 2) return false;
  for (int t = 0; t < tasks.size(); ++t) {
    const auto& one = tasks[t];
    if (one.planned_host == none || one.needs.cores == 0) continue;
    if (tasks.is_running(t)) {
      if (one.running_on != one.planned_host ||
          std::abs(tasks.time_on(t, one.running_on) - one.planned_finish) > slack)
        return true;
    } else if (one.planned_start < -slack) {
      return true;
    } else if (tasks.parents(t).empty() && age > slack && one.planned_start > slack / 2 &&
               std::ranges::any_of(tasks.hosts_for(t),
                                   [&](int host) { return one.needs.fits_in(free[host]); })) {
      return true;  // a task may have ended early
    }
  }
  return false;
}

effort effort_to_replan() { return {K[4], 1}; }

double pause_between_looks(double remaining) {
  return std::clamp(remaining / 200, shortest_pause, 5.0);
}

}  // namespace faust::scheduler
