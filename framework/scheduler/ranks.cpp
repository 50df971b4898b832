#include "framework/scheduler/ranks.hpp"

#include <algorithm>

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

}  // namespace faust::scheduler
