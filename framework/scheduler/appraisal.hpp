#pragma once

#include "framework/scheduler/graph.hpp"
#include "framework/scheduler/planner.hpp"

namespace faust::scheduler {

/// Says what plans are worth. Both figures are in seconds, and less is better.
class appraiser {
 public:
  struct worth {
    double cost = forever;    // decides between plans
    double energy = forever;  // leads the search, and decides between plans of one cost
  };

  appraiser(const graph& tasks, double caution);

  [[nodiscard]] worth of(const plan& made) const;

 private:
  [[nodiscard]] double crowded_end(const plan& made) const;
  [[nodiscard]] double feared_end(const plan& made) const;
  [[nodiscard]] double cost_of_changes(const plan& made) const;

  const graph& tasks_;
  double caution_;
  std::vector<double> tails_;  // the least time from a task's end to the graph's
  std::vector<int> planned_before_;
};

}  // namespace faust::scheduler
