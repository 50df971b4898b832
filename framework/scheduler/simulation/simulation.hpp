#pragma once

#include "framework/scheduler/planner.hpp"

// Runs of a graph that has not started, whose tasks take other times than were expected.
namespace faust::scheduler::simulation {

/// The same tasks, with each one's work off by a factor between 1/`most` and `most`, log-uniformly.
problem with_noise(problem asked, double most, std::uint64_t seed);

/// Each core keeps its tasks and their order, and transfers start as parents end.
double follow_plan(const problem& truth, const plan& fixed);
/// The task ready longest goes to the core free longest, and then fetches its data.
double plain_queue(const problem& truth);

struct outcome {
  double makespan = 0;
  int plans = 0;
};

/// Agents follow directions.hpp, and the planner knows only `believed` and what has happened.
outcome dispatch(const problem& truth, const problem& believed, const plan& first,
                 bool replans = true);

/// Layers of tasks, each with up to three parents in the layer before, on hosts at four sites.
problem random_problem(int tasks, int hosts, int width, std::uint64_t seed);

}  // namespace faust::scheduler::simulation
