#include "framework/scheduler/ranks.hpp"

#include <algorithm>

#include "framework/scheduler/graph.hpp"

namespace faust::scheduler {

std::vector<double> remaining_paths(const std::vector<double>& walltimes,
                                    std::vector<precedence> edges) {
  std::sort(edges.begin(), edges.end(),
            [](const auto& a, const auto& b) { return a.parent > b.parent; });
  std::vector<double> paths = walltimes;
  for (const auto& [parent, child] : edges)
    paths[parent] = std::max(paths[parent], walltimes[parent] + paths[child]);
  return paths;
}

std::vector<double> remaining_paths(const problem& asked) {
  const graph tasks(asked);
  std::vector<double> paths(asked.tasks.size());
  for (const int t : tasks.children_first()) {
    for (const auto& child : tasks.children(t)) paths[t] = std::max(paths[t], paths[child.task]);
    paths[t] += tasks[t].work;
  }
  return paths;
}

}  // namespace faust::scheduler
