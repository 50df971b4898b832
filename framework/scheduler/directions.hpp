#pragma once

#include "framework/scheduler/planner.hpp"

// How a plan reaches the agents. An agent with room takes, by priority and then rank:
//   1. its own ready tasks whose `not_before` has passed;
//   2. other hosts' ready tasks that name it as a helper, if their own host has no room for them;
//   3. any ready task whose `open_at` has passed, or whose host is gone.
// As each task ends, the hosts of its children fetch what those need of it, on no core.
namespace faust::scheduler {

struct direction {
  int host = none;
  double rank = 0;  // about the seconds from its start to the end of the plan
  double not_before = 0;
  std::vector<int> helpers;  // a few hosts, on which it would end sooner, data movement counted
  double open_at = 0;        // so that a plan which nobody renews costs time, but never progress
};

/// By task. Running tasks, and those that have no host, get an empty one.
std::vector<direction> directions_for(const problem& asked, const plan& made);

/// Whether tasks have strayed from the last plan, which is `age` seconds old, by enough for
/// another.
bool has_strayed(const problem& asked, double age);
/// For a plan that follows another: a short search, with caution.
effort effort_to_replan();
/// How long until it is worth looking again, with so much of the plan left.
double pause_between_looks(double remaining);

}  // namespace faust::scheduler
