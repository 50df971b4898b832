#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

// What the planner is asked. Times are seconds from now, sizes are bytes, and hosts and tasks are
// known by their places in the vectors.
namespace faust::scheduler {

inline constexpr int none = -1;
inline constexpr double forever = std::numeric_limits<double>::infinity();

/// Keeps sums of times finite, whatever the estimates, speeds and bandwidths are.
inline double bounded(double seconds) {
  constexpr double longest = 1e12;
  return seconds < longest ? std::max(seconds, 0.0) : longest;
}

struct capacity {
  int cores = 1;
  std::int64_t memory = 0;
  int gpus = 0;

  bool operator==(const capacity&) const = default;
  [[nodiscard]] bool fits_in(const capacity& room) const {
    return cores <= room.cores && memory <= room.memory && gpus <= room.gpus;
  }
  void add(const capacity& more, int times) {
    cores += times * more.cores;
    memory += times * more.memory;
    gpus += times * more.gpus;
  }
};

struct host {
  std::string name;
  capacity has;
  double speed = 1;

  // Of a node in a batch system: when it comes, when its allocation ends, and when the next might
  // start.
  double opens_at = 0;
  double closes_at = forever;
  double reopens_at = forever;
};

struct link {
  double bandwidth = forever;  // bytes a second
  double latency = 0;
  int line = none;  // transfers on one line share its bandwidth, if the platform is `contended`

  [[nodiscard]] double time_for(std::int64_t bytes) const {
    return bytes == 0 ? 0 : latency + static_cast<double>(bytes) / bandwidth;
  }
};

struct platform {
  std::vector<host> hosts;
  std::vector<link> links;  // from each host to each
  bool contended = false;
  double overhead = 0;  // that a task holds its cores for, beside its work

  [[nodiscard]] const link& between(int from, int to) const {
    return links[static_cast<std::size_t>(from) * hosts.size() + static_cast<std::size_t>(to)];
  }
};

struct task {
  double work = 0;  // on a host of speed 1
  capacity needs;   // no cores: only a point that others wait for
  int priority = 0;
  int host_set = none;  // the hosts that it may run on, if not all
  int gang = none;      // a gang's tasks start at one time, each on the one host of its set

  int running_on = none;
  double elapsed = 0;  // since it started there

  // From the last plan, which the next one starts from.
  int planned_host = none;
  double planned_start = 0;
  double planned_finish = 0;

  bool may_be_cut = false;  // by a host's closing, as it goes on from where it was
};

/// A parent's edges of one size to one host carry the same files, which travel once.
struct edge {
  int parent = 0;
  int child = 0;
  std::int64_t bytes = 0;
};

/// Data that exists already, and that tasks need.
struct stock {
  struct copy {
    int host = 0;
    double there_at = 0;  // above 0 while it is on its way
  };
  std::int64_t bytes = 0;
  std::vector<copy> copies;
  std::vector<int> readers;
};

struct problem {
  platform machines;
  std::vector<task> tasks;  // in any order; the edges have no cycle
  std::vector<edge> edges;
  std::vector<stock> stocks;
  std::vector<std::vector<int>> host_sets;
  std::vector<double> times;  // of each task on each host, if work and speed do not give them
};

}  // namespace faust::scheduler
