#pragma once

#include "advert/client.hpp"
#include "framework/scheduler/planner.hpp"

// Plans the store's work, and writes the directions there.
namespace faust::planning {

/// A full search if much of the work is in no plan yet.
scheduler::effort effort_for(const scheduler::problem& asked);

/// Makes a new plan if the last no longer holds. Returns when to look again; nothing if no task
/// waits.
std::optional<std::chrono::duration<double>> replan(store::client& store);

/// For an application that has just submitted or released jobs. If it fails, an agent plans them.
void plan_if_awaited(store::client& store);

}  // namespace faust::planning
