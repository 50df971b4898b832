#pragma once

#include "framework/planning/fleet.hpp"

namespace faust::planning {

/// The store's work as a problem for the scheduler.
struct situation {
  /// What one of the scheduler's tasks stands for: a task, or neighbours in a large array, which
  /// then run one after another.
  struct unit {
    store::task_range tasks;
    std::size_t span = 0;
    bool gains_from_a_host = false;  // otherwise, whichever host asks first does as well
    bool is_in_a_graph = false;
  };

  scheduler::problem asked;  // its tasks beyond the units are points that others wait for
  std::vector<unit> units;
};

enum class held_tasks { wait, are_released };

situation situation_of(const store::workload& work, const fleet& hosts, held_tasks held);

}  // namespace faust::planning
