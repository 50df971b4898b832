#pragma once

#include "framework/scheduler/graph.hpp"
#include "framework/scheduler/planner.hpp"

// What planner.hpp has for a problem, for a graph that is at hand.
namespace faust::scheduler {

double lower_bound(const graph& tasks);
std::vector<int> critical_path(const graph& tasks, const plan& made);

/// When the task's inputs can be on that host, if no transfer slows another.
double inputs_arrive(const graph& tasks, const plan& made, int t, int host);

}  // namespace faust::scheduler
