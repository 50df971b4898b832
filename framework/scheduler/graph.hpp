#pragma once

#include <map>
#include <span>
#include <tuple>

#include "framework/scheduler/problem.hpp"

namespace faust::scheduler {

/// A problem, indexed for the planner. It refers to the problem.
class graph {
 public:
  struct arc {
    int task = 0;     // at the other end
    int payload = 0;  // the same for edges that carry the same files
    std::int64_t bytes = 0;
  };

  explicit graph(const problem& of);

  [[nodiscard]] int size() const { return static_cast<int>(asked.tasks.size()); }
  [[nodiscard]] int hosts() const { return static_cast<int>(asked.machines.hosts.size()); }
  [[nodiscard]] const task& operator[](int t) const { return asked.tasks[t]; }
  [[nodiscard]] std::span<const arc> parents(int t) const { return parents_[t]; }
  [[nodiscard]] std::span<const arc> children(int t) const { return children_[t]; }
  [[nodiscard]] std::span<const int> stocks(int t) const { return stocks_[t]; }
  /// Those that it fits when they are idle.
  [[nodiscard]] std::span<const int> hosts_for(int t) const { return host_lists_[host_list_[t]]; }
  [[nodiscard]] bool is_running(int t) const { return asked.tasks[t].running_on != none; }

  [[nodiscard]] std::vector<int> children_first() const { return {order.rbegin(), order.rend()}; }

  /// For a running task, what is left.
  [[nodiscard]] double time_on(int t, int host) const {
    return is_running(t) ? remaining(t) : whole_time_on(t, host);
  }
  [[nodiscard]] double whole_time_on(int t, int host) const {
    if (asked.tasks[t].needs.cores == 0) return 0;
    const auto& machines = asked.machines;
    return bounded(machines.overhead + (asked.times.empty()
                                            ? asked.tasks[t].work / machines.hosts[host].speed
                                            : asked.times[t * machines.hosts.size() + host]));
  }
  [[nodiscard]] double shortest_time(int t) const;
  /// Over the cores that it may run on.
  [[nodiscard]] double mean_time(int t) const;

  [[nodiscard]] double transfer(int from, int to, std::int64_t bytes) const {
    return from == to ? 0 : bounded(asked.machines.between(from, to).time_for(bytes));
  }
  /// Over all pairs of cores.
  [[nodiscard]] double mean_transfer(std::int64_t bytes) const {
    return bytes == 0 ? 0
                      : bounded(mean_latency_ + static_cast<double>(bytes) * mean_time_for_a_byte_);
  }
  /// When the stock can be on that host, if its line is free; and which copy it comes from.
  [[nodiscard]] std::pair<double, const stock::copy*> arrival_of(int stock_place, int host) const;

  const problem& asked;
  std::vector<int> order;  // parents first
  std::vector<std::vector<int>> gangs;
  std::map<int, double> busy_lines;  // until the stocks that are on their way have arrived
  int payloads = 0;                  // the stocks' come first

 private:
  [[nodiscard]] double remaining(int t) const;
  void note_busy_lines(const stock& files);
  void index_edges();
  void list_hosts();
  void average_links();

  std::vector<std::vector<arc>> parents_;
  std::vector<std::vector<arc>> children_;
  std::vector<std::vector<int>> stocks_;
  std::vector<std::vector<int>> host_lists_;
  std::vector<int> host_list_;
  double mean_latency_ = 0;
  double mean_time_for_a_byte_ = 0;
};

}  // namespace faust::scheduler
