#pragma once

#include "framework/scheduler/problem.hpp"

namespace faust::scheduler::simulation {

enum class shape {
  layers,     // each task has up to three parents in the layer before
  bag,        // no edges
  join,       // a bag, and a last task that reads it all
  chains,     // side by side
  fork_join,  // one task, then many, then one again
};

/// Hosts at four sites, with speeds from ½ to 2 and 1, 2 or 4 times `least_cores`.
platform random_platform(int hosts, int least_cores, std::uint64_t seed);
/// `width` tasks side by side. They take from 1 s to 150 s, and edges carry from 20 kB to 1 GB.
problem random_problem(shape form, int tasks, int width, platform machines, std::uint64_t seed);
/// Layers, on hosts of 4 cores or more.
problem random_problem(int tasks, int hosts, int width, std::uint64_t seed);

}  // namespace faust::scheduler::simulation
