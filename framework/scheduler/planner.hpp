#pragma once

#include "framework/scheduler/problem.hpp"

// Plans are pure functions of their arguments: no clock, no store.
namespace faust::scheduler {

struct slot {
  int host = none;  // none if it fits no host, or waits for a task that fits none
  double start = 0;
  double finish = 0;
};

struct plan {
  std::vector<slot> slots;  // by task
  double makespan = 0;
  std::string method;  // that the search started from
};

struct effort {
  double share = 1;  // of the usual budget, which counts steps and not time; 0 searches not at all
  std::uint64_t seed = 1;
  /// The share by which any one task is feared to overrun. Above 0, a plan gives up some time on
  /// paper to be safer, unless the last plan still holds.
  double caution = 0;
};

/// The best of a portfolio and of the last plan, improved by search. With no caution, it is never
/// longer than heft()'s.
plan make_plan(const problem& asked, effort budget = {});
plan heft(const problem& asked);

/// The larger of the critical path on the fastest host, and all work over all power.
double lower_bound(const problem& asked);
/// The tasks, first to last, of which each waits for the one before: for its data or its cores.
std::vector<int> critical_path(const problem& asked, const plan& made);
/// A line for each way in which the plan cannot be carried out.
std::vector<std::string> faults_of(const problem& asked, const plan& made);

}  // namespace faust::scheduler
