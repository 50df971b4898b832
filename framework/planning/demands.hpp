#pragma once

#include "advert/allocations.hpp"
#include "framework/planning/fleet.hpp"
#include "framework/scheduler/provision.hpp"

namespace faust::planning {

/// The part of the backlog that a pool's nodes would do for, in the scheduler's terms.
struct pool_demands {
  scheduler::pool_terms terms;
  std::vector<scheduler::demand> demands;
  std::vector<const store::waiting_tasks*> sources;  // of each demand
};

/// Whether such a node is large enough, allowed, and has the time.
bool would_do(const store::host_record& node, const store::task_class& asks, double least_time);

pool_demands demands_on(const store::pool_record& pool,
                        const std::vector<store::pool_record>& pools,
                        const std::vector<store::host_record>& hosts,
                        const std::vector<store::waiting_tasks>& backlog);

}  // namespace faust::planning
