#pragma once

#include "advert/client.hpp"

// Plans the store's work, and writes the directions there.
namespace faust::planning {

/// Makes a new plan if the last no longer holds. Returns when to look again; nothing if no task waits.
std::optional<std::chrono::duration<double>> replan(store::client& store);

/// For an application that has just submitted or released jobs. If it fails, an agent plans them.
void plan_if_awaited(store::client& store);

}  // namespace faust::planning
