#include "framework/scheduler/directions.hpp"

#include <algorithm>

#include "framework/scheduler/analysis.hpp"
#include "framework/scheduler/timeline.hpp"

namespace faust::scheduler {
namespace {

constexpr std::size_t most_helpers = 8;
constexpr double instant = 1e-6;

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

    std::vector<std::pair<double, int>> others;
    double dearest_move = 0;
    for (const int other : tasks_.hosts_for(t)) {
      if (other == host) continue;
      const double moving = cost_of_moving(t, other);
      const double there = moving + tasks_.time_on(t, other);
      dearest_move = std::max(dearest_move, moving);
      // A transfer that the plan does not have may find its line taken, and delay others.
      if (ends_sooner_in_a_gap(t, other, there + 20 * moving)) {
        others.emplace_back(0, other);
      } else if (is_worth_moving(t, there, ready)) {
        others.emplace_back(there, other);
      }
    }
    // Room that the plan leaves unused is for a task that matters more, or the data is not there.
    const double not_before = passes_up_room(t, host, ready) ? start : 0;
    return {host, made_.makespan - start, not_before, helpers_among(std::move(others), t, ready),
            finish + dearest_move + 4 * pause_ + made_.makespan / 20};
  }

 private:
  /// Whether the plan leaves room on that host between the task's parents' end and its start.
  [[nodiscard]] bool passes_up_room(int t, int host, double ready) const {
    return hosts_[host].has_room_between(ready, made_.slots[t].start - instant, tasks_[t].needs);
  }

  // A plan gains nothing from a task that is not critical, so that might wait behind an overrun for
  // ever.
  [[nodiscard]] bool ends_sooner_in_a_gap(int t, int host, double there) const {
    return tasks_.parents(t).empty() && 1.5 * there < made_.slots[t].finish &&
           hosts_[host].earliest(0, 2 * there, tasks_[t].needs, instant) == 0;
  }

  // A long task loses much on a slower host, and can wait for the next plan, which sees more.
  [[nodiscard]] bool is_worth_moving(int t, double there, double ready) const {
    const auto& [host, start, finish] = made_.slots[t];
    const double allowance = there <= 10 * pause_ ? 1.5 : 1.1;
    return there <= allowance * (finish - start) + std::min(start - ready, pause_);
  }

  // A host that the plan leaves idle at that time was passed over for a reason.
  [[nodiscard]] std::vector<int> helpers_among(std::vector<std::pair<double, int>> others, int t,
                                               double ready) const {
    // Equal hosts take turns, so that each is named by some tasks of a bag.
    std::ranges::sort(others, {}, [&](const auto& one) {
      return std::pair(one.first, (one.second + t) % tasks_.hosts());
    });
    std::vector<int> helpers;
    for (const auto& [there, host] : others) {
      if (helpers.size() == most_helpers) break;
      if (there == 0 || !passes_up_room(t, host, ready)) helpers.push_back(host);
    }
    return helpers;
  }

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

}  // namespace faust::scheduler
