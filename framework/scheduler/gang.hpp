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
  double work = 0;        // each member's computing, on a host of speed 1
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

/// The seating that ends soonest, or none if the hosts could never hold the gang. `room` is by host.
std::optional<seating> seat_gang(const gang_request& gang, const platform& machines,
                                 const std::vector<vacancy>& room);

}  // namespace faust::scheduler
