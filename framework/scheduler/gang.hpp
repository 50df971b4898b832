#pragma once

#include <optional>

#include "framework/scheduler/problem.hpp"

namespace faust::scheduler {

enum class comm_pattern { regular, irregular };

struct gang_request {
  struct member {
    capacity needs;
    int host_set = none;
  };
  std::vector<member> members;  // by rank
  std::vector<std::vector<int>> host_sets;
  double work = 0;        // each member's computing, on a host of speed 1; 0 is taken as 60
  double comm_ratio = 0;  // time communicating over time computing, on a 1 Gbit/s link
  comm_pattern pattern = comm_pattern::regular;
};

/// What a host has to give: `free` now, and more as its tasks end.
struct vacancy {
  struct release {
    double at = 0;
    capacity freed;
  };
  capacity free;
  std::vector<release> later;
};

struct seating {
  std::vector<int> hosts;  // by rank
  double start = 0;
  double duration = 0;
};

/// A gang computes at its slowest member's speed, and talks for work × comm_ratio × the cost of the
/// worst link that counts: between neighbouring ranks if it is regular, else between any two. A
/// link costs its time for 100 kB over that of 1 Gbit/s with 0.2 ms; within a host, 0.01.
///
/// The seating that ends soonest, or none if the hosts could never hold the gang. `room` is by
/// host. Of equals, it is the one on fewest hosts. The search is exact for small gangs, and else
/// greedy.
std::optional<seating> seat_gang(const gang_request& gang, const platform& machines,
                                 const std::vector<vacancy>& room);

}  // namespace faust::scheduler
