// The checker reads the problem itself, so that it shares no mistake with the planner's index.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "framework/scheduler/planner.hpp"

namespace faust::scheduler {
namespace {

class checker {
 public:
  checker(const problem& asked, const plan& made)
      : asked_(asked),
        made_(made),
        tolerance_(1e-9 * (1 + made.makespan)),
        inputs_at_(asked.tasks.size()) {}

  std::vector<std::string> faults() && {
    note_inputs();
    for (int t = 0; t < std::ssize(asked_.tasks); ++t)
      made_.slots[t].host == none ? check_left_out(t) : check_slot(t);
    check_gangs();
    check_capacity();
    return std::move(faults_);
  }

 private:
  void fault_if(bool holds, int t, std::string_view what) {
    if (holds) faults_.push_back(fmt::format("task {} {}", t, what));
  }

  [[nodiscard]] bool is_running(int t) const { return asked_.tasks[t].running_on != none; }

  [[nodiscard]] double transfer(int from, int to, std::int64_t bytes) const {
    return from == to || to == none ? 0
                                    : bounded(asked_.machines.between(from, to).time_for(bytes));
  }

  [[nodiscard]] bool may_have(int t, int host) const {
    const auto& one = asked_.tasks[t];
    if (is_running(t)) return host == one.running_on;
    return one.needs.fits_in(asked_.machines.hosts[host].has) &&
           (one.host_set == none || std::ranges::count(asked_.host_sets[one.host_set], host) > 0);
  }

  [[nodiscard]] double time_on(int t, int host) const {
    const auto& [hosts, links, contended, overhead] = asked_.machines;
    if (asked_.tasks[t].needs.cores == 0) return 0;
    return bounded(overhead + (asked_.times.empty() ? asked_.tasks[t].work / hosts[host].speed
                                                    : asked_.times[t * hosts.size() + host]));
  }

  void note_inputs() {
    for (const auto& [parent, child, bytes] : asked_.edges) {
      const auto& from = made_.slots[parent];
      const double at = from.host == none
                            ? forever
                            : from.finish + transfer(from.host, made_.slots[child].host, bytes);
      inputs_at_[child] = std::max(inputs_at_[child], at);
    }
    for (const auto& [bytes, copies, readers] : asked_.stocks) {
      for (const int reader : readers) {
        double at = copies.empty() ? 0 : forever;
        for (const auto& [host, there_at] : copies)
          at = std::min(at, there_at + transfer(host, made_.slots[reader].host, bytes));
        inputs_at_[reader] = std::max(inputs_at_[reader], at);
      }
    }
  }

  void check_left_out(int t) {
    bool fits = false;
    for (int host = 0; host < std::ssize(asked_.machines.hosts); ++host)
      fits = fits || may_have(t, host);
    fault_if(is_running(t) || (fits && asked_.tasks[t].gang == none && inputs_at_[t] < forever), t,
             "is left out");
  }

  void check_slot(int t) {
    const auto& [host, start, finish] = made_.slots[t];
    fault_if(!may_have(t, host), t, "is on a host that it may not have");
    fault_if(!(finish <= made_.makespan), t, "ends after the plan");
    if (is_running(t)) {
      const double least = std::max(time_on(t, host) - asked_.tasks[t].elapsed, 0.0);
      fault_if(start != 0 || finish < least - tolerance_, t, "takes the wrong time");
    } else {
      fault_if(std::abs(finish - start - time_on(t, host)) > tolerance_, t, "takes the wrong time");
      fault_if(start < inputs_at_[t] - tolerance_, t, "starts before its inputs are there");
    }
  }

  void check_gangs() {
    std::map<int, slot> firsts;
    for (int t = 0; t < std::ssize(asked_.tasks); ++t) {
      if (asked_.tasks[t].gang == none || is_running(t)) continue;
      const auto& own = made_.slots[t];
      const auto& first = firsts.try_emplace(asked_.tasks[t].gang, own).first->second;
      fault_if(own.start != first.start || (own.host == none) != (first.host == none), t,
               "starts apart from its gang");
    }
  }

  void check_capacity() {
    std::vector<std::tuple<int, double, int, int>> changes;
    for (int t = 0; t < std::ssize(asked_.tasks); ++t) {
      const auto& [host, start, finish] = made_.slots[t];
      if (host == none || !(finish - start > 2 * tolerance_)) continue;
      changes.emplace_back(host, start, 1, t);
      changes.emplace_back(host, finish - tolerance_, -1, t);
    }
    std::ranges::sort(changes);
    capacity used{0, 0, 0};
    int planned = 0;  // a host may already run more than it has, which is not the plan's doing
    for (const auto& [host, at, sign, t] : changes) {
      const auto& needs = asked_.tasks[t].needs;
      used.add(needs, sign);
      if (!is_running(t)) planned += sign;
      if (sign > 0 && planned > 0 && !used.fits_in(asked_.machines.hosts[host].has))
        faults_.push_back(fmt::format("task {} overfills host {} at {}", t, host, at));
    }
  }

  const problem& asked_;
  const plan& made_;
  double tolerance_;
  std::vector<double> inputs_at_;
  std::vector<std::string> faults_;
};

}  // namespace

std::vector<std::string> faults_of(const problem& asked, const plan& made) {
  const auto is_known = [&](const slot& one) {
    return one.host >= none && one.host < std::ssize(asked.machines.hosts);
  };
  if (made.slots.size() != asked.tasks.size() || !std::ranges::all_of(made.slots, is_known))
    return {"the plan is for other tasks or hosts"};
  return checker(asked, made).faults();
}

}  // namespace faust::scheduler
