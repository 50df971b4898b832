#pragma once

#include "framework/scheduler/planner.hpp"

// Runs of a graph that has not started, whose tasks take other times than were expected.
namespace faust::scheduler::simulation {

enum class spread { log_uniform, uniform };

/// The same tasks, with each one's time off by a factor between 1/`most` and `most`.
problem with_noise(problem asked, double most, std::uint64_t seed,
                   spread how = spread::log_uniform);

// The baselines count cores alone, and their transfers do not slow each other.

/// Each host starts its tasks in the plan's order, and transfers start as parents end.
double follow_plan(const problem& truth, const plan& fixed);
/// The task ready longest goes to the core free longest, or the faster, and then fetches its data.
double plain_queue(const problem& truth);

struct conditions {
  /// A host that goes loses its running tasks, but not its files. One that comes was away at first.
  struct host_change {
    double at = 0;
    int host = 0;
    bool comes = false;
  };
  bool replans = true;
  std::vector<host_change> changes = {};  // in order of time
  /// How many files a host fetches ahead at once, the soonest needed first.
  std::size_t fetches_at_once = SIZE_MAX;
};

struct outcome {
  double makespan = 0;  // `forever` if some task never ran
  int plans = 0;
};

/// Agents follow directions.hpp, and the planner knows only `believed` and what has happened.
/// Gangs are not simulated: the store seats those.
outcome dispatch(const problem& truth, const problem& believed, const plan& first,
                 const conditions& given = {});

}  // namespace faust::scheduler::simulation
