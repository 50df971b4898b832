#pragma once

#include <cstddef>
#include <vector>

#include "framework/scheduler/problem.hpp"

namespace faust::scheduler {

struct precedence {
  std::size_t parent;
  std::size_t child;  // greater than `parent`
};

/// For each job, the longest path of walltime from its start to the end of the graph.
std::vector<double> remaining_paths(const std::vector<double>& walltimes,
                                    std::vector<precedence> edges);
/// The same for each task, by its work.
std::vector<double> remaining_paths(const problem& asked);

}  // namespace faust::scheduler
