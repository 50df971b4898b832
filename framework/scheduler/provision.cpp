#include "framework/scheduler/provision.hpp"

#include <cmath>
#include <tuple>
#include <utility>

namespace faust::scheduler {
namespace {

using phase = holding::phase;

// Hosts that have room get this long to take new tasks.
constexpr double first_refusal = 1.5;
// A further node is asked for only if it would be kept busy for this long.
constexpr double worthwhile = 10;
constexpr double idle_while_in_the_way = 3;
constexpr double time_to_seat = 12;  // a gang
constexpr double whole_minute = 60;

class provider {
 public:
  provider(const pool_terms& terms, const std::vector<holding>& holdings)
      : terms_(terms), holdings_(holdings), budget_(terms.budget), unclaimed_(holdings.size()) {
    for (std::size_t n = 0; n < holdings.size(); ++n) {
      const auto& one = holdings[n];
      budget_ -= one.nodes * one.walltime;
      if (one.state != phase::wanted) nodes_ += one.nodes;
      if (one.state == phase::coming) unclaimed_[n] = one.nodes;
      if (one.state == phase::running && !one.is_busy) unclaimed_[n] = one.live_nodes;
    }
  }

  provision serve(const std::vector<demand>& demands) && {
    approve_reservations();
    for (std::size_t n = 0; n < demands.size(); ++n) {
      const auto& tasks = demands[n];
      const bool others_may_take = tasks.slots_elsewhere > 0 || running_nodes(tasks) > 0;
      if (tasks.only_job != 0) {
        serve_batch_jobs(tasks, n);
      } else if (others_may_take && tasks.waited < first_refusal) {
        claim(tasks, nodes_for(tasks), phase::coming);
      } else {
        tasks.is_gang ? serve_gang(tasks, n) : serve_singles(tasks, n);
      }
    }
    choose_releases();
    return std::move(made_);
  }

 private:
  [[nodiscard]] static bool suits(const holding& one, const demand& tasks) {
    return one.only_job == tasks.only_job && !one.is_used_up && one.left > tasks.least_time;
  }

  static double slots_of(const demand& tasks) { return static_cast<double>(tasks.slots); }

  static double nodes_for(const demand& tasks) {
    return static_cast<double>(tasks.tasks) / slots_of(tasks);
  }

  [[nodiscard]] int nodes_in(phase state, const demand& tasks) const {
    int nodes = 0;
    for (const auto& one : holdings_) {
      if (one.state == state && suits(one, tasks))
        nodes += state == phase::running ? one.live_nodes : one.nodes;
    }
    return nodes;
  }
  [[nodiscard]] int running_nodes(const demand& tasks) const {
    return nodes_in(phase::running, tasks);
  }

  [[nodiscard]] int room() const { return terms_.max_nodes.value_or(most_batch_jobs) - nodes_; }

  // Returns how many of the nodes no such holding has to spare.
  double claim(const demand& tasks, double nodes, phase state) {
    for (std::size_t n = 0; n < holdings_.size() && nodes > 0; ++n) {
      if (holdings_[n].state != state || unclaimed_[n] <= 0 || !suits(holdings_[n], tasks))
        continue;
      const double taken = std::min(nodes, unclaimed_[n]);
      unclaimed_[n] -= taken;
      nodes -= taken;
      // A node that is up has had its chance at the tasks, so they do not keep it.
      if (state == phase::coming) made_.needed.push_back(holdings_[n].id);
    }
    return nodes;
  }

  // The last of a budget buys a shorter allocation, in the whole minutes that Slurm counts in.
  bool ask(int nodes, double walltime, const demand& tasks, std::size_t place) {
    if (nodes * walltime > budget_ + 1e-6)
      walltime = std::floor(budget_ / nodes / whole_minute) * whole_minute;
    const double lost = tasks.only_job != 0 ? tasks.lost : terms_.lost;
    if (walltime <= 0 || walltime - lost <= tasks.least_time || tasks.is_put_off) return false;
    is_blocked_ = is_blocked_ || nodes > room();
    if (nodes > room() || waits_for_reservation_ || std::ssize(made_.asks) >= terms_.most_asked)
      return false;
    made_.asks.push_back({nodes, walltime, place, 0});
    nodes_ += nodes;
    budget_ -= nodes * walltime;
    return true;
  }

  void approve_reservations() {
    for (const auto& one : holdings_) {
      if (one.state != phase::wanted || waits_for_reservation_) continue;
      if (terms_.max_nodes && one.nodes > *terms_.max_nodes) {
        made_.releases.push_back(one.id);
      } else if (terms_.max_nodes && one.nodes > room()) {
        is_blocked_ = waits_for_reservation_ = true;
      } else {
        made_.asks.push_back({one.nodes, one.walltime, 0, one.id});
        nodes_ += one.nodes;
      }
    }
  }

  void serve_batch_jobs(const demand& tasks, std::size_t place) {
    const int each = tasks.is_gang ? static_cast<int>(std::ceil(nodes_for(tasks))) : 1;
    auto missing = tasks.is_gang ? 1 : tasks.tasks;
    for (const auto& one : holdings_) {
      if (one.state == phase::leaving || !suits(one, tasks) || missing == 0) continue;
      --missing;
      if (one.state == phase::coming) made_.needed.push_back(one.id);
    }
    is_seating_ = is_seating_ || (tasks.is_gang && missing == 0);
    while (missing-- > 0 && ask(each, tasks.walltime, tasks, place)) continue;
  }

  void serve_gang(const demand& tasks, std::size_t place) {
    const int nodes = static_cast<int>(std::ceil(nodes_for(tasks)));
    const auto before = std::pair(unclaimed_, made_.needed);
    if (claim(tasks, claim(tasks, nodes, phase::running), phase::coming) <= 0) {
      is_seating_ = true;
      return;
    }
    // Nodes that come one by one would idle until the last, so it gets all in one allocation.
    std::tie(unclaimed_, made_.needed) = before;
    const bool has_enough = running_nodes(tasks) + nodes_in(phase::coming, tasks) >= nodes;
    if (has_enough && nodes > room()) {
      claim(tasks, nodes, phase::coming);
    } else if (nodes <= terms_.max_nodes) {
      ask(nodes, terms_.walltime, tasks, place);
    }
  }

  // What will be left of them once a node has come through the queue, in nodes.
  [[nodiscard]] double shortfall(const demand& tasks) const {
    const double running = running_nodes(tasks);
    const double draining = static_cast<double>(tasks.slots_elsewhere) + running * slots_of(tasks);
    if (!tasks.seconds) return nodes_for(tasks);
    const double work = static_cast<double>(tasks.tasks) * *tasks.seconds;
    const bool moves =
        draining > 0 && tasks.stalled < std::max(terms_.wait, 2 * *tasks.seconds + 2);
    if (!moves)
      return std::min(nodes_for(tasks), std::max(work / worthwhile / slots_of(tasks), 1e-3));
    const double slots = (work - draining * terms_.wait) / worthwhile - draining;
    return std::clamp(slots / slots_of(tasks), 0.0, nodes_for(tasks));
  }

  void serve_singles(const demand& tasks, std::size_t place) {
    const double wanted = shortfall(tasks);
    // While they wait at all, one that is on its way keeps its place in the queue.
    claim(tasks, 1e-6, phase::coming);
    double missing = claim(tasks, wanted, phase::coming) - std::exchange(asked_over_, 0);
    while (missing > 1e-5 && terms_.max_nodes) {
      const int nodes = std::clamp(room(), 1, terms_.nodes_per_allocation);
      const int enough = static_cast<int>(std::min<double>(nodes, std::ceil(missing)));
      if (!ask(enough, terms_.walltime, tasks, place)) return;
      missing -= enough;
    }
    asked_over_ = std::max(-missing, 0.0);
  }

  void choose_releases() {
    for (const auto& one : holdings_) {
      const bool is_there = one.state == phase::coming || one.state == phase::running;
      if (!is_there || one.is_busy || !one.idle_limit ||
          std::ranges::count(made_.needed, one.id) > 0)
        continue;
      const double limit = one.is_used_up ? 0
                           : is_blocked_ || one.only_job != 0
                               ? std::min(*one.idle_limit, idle_while_in_the_way)
                               : *one.idle_limit;
      if (one.idle_for >= std::max(limit, is_seating_ && !one.is_used_up ? time_to_seat : 0))
        made_.releases.push_back(one.id);
    }
  }

  const pool_terms& terms_;
  const std::vector<holding>& holdings_;
  double budget_;
  std::vector<double> unclaimed_;  // nodes, by holding
  int nodes_ = 0;
  double asked_over_ = 0;    // what earlier demands leave of the nodes that were asked for them
  bool is_blocked_ = false;  // by the limit on nodes
  bool is_seating_ = false;  // a gang has its nodes, and is yet to start
  bool waits_for_reservation_ = false;
  provision made_;
};

}  // namespace

std::int64_t slots_for(const capacity& needs, const capacity& node) {
  std::int64_t slots = node.cores / std::max(needs.cores, 1);
  if (needs.memory > 0) slots = std::min(slots, node.memory / needs.memory);
  if (needs.gpus > 0) slots = std::min<std::int64_t>(slots, node.gpus / needs.gpus);
  return slots;
}

provision provide(const pool_terms& terms, const std::vector<holding>& holdings,
                  const std::vector<demand>& demands) {
  return provider(terms, holdings).serve(demands);
}

}  // namespace faust::scheduler
