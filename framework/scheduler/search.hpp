#pragma once

#include "framework/scheduler/appraisal.hpp"
#include "framework/scheduler/placer.hpp"
#include "framework/scheduler/random.hpp"

namespace faust::scheduler {

/// Tries recipes, and changes to them, and remembers the best plan.
class search {
 public:
  struct candidate {
    recipe how;
    plan made;
    appraiser::worth worth = {};
  };

  search(const graph& tasks, const effort& budget);

  candidate attempt(recipe how);
  /// By small changes, for so many steps.
  candidate improve(candidate from, double steps_allowed);
  /// Plans the graph backwards from its end, in the order of that plan, and then forwards again.
  candidate there_and_back(const candidate& from, bool keeps_hosts);

  [[nodiscard]] const candidate& best() const { return best_; }
  [[nodiscard]] double steps() const { return forwards_.steps() + backwards_steps_; }

 private:
  struct mirror;

  [[nodiscard]] bool is_optimal() const { return best_.worth.cost <= bound_ * (1 + 1e-9); }
  recipe changed(const candidate& from, const std::vector<int>& critical);
  void move_with_neighbours(recipe& how, const plan& made, int t);
  void exchange(recipe& how, const plan& made, int t);
  void shake(recipe& how, const plan& made, int t);

  const graph& tasks_;
  appraiser appraiser_;
  placer forwards_;
  std::shared_ptr<mirror> backwards_;
  double backwards_steps_ = 0;
  random_numbers random_;
  double bound_;
  candidate best_;
};

}  // namespace faust::scheduler
