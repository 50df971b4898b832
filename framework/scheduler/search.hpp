#pragma once

#include "framework/scheduler/placer.hpp"
#include "framework/scheduler/random.hpp"

namespace faust::scheduler {

/// Tries recipes, and changes to them, and remembers the best plan.
class search {
 public:
  struct candidate {
    recipe how;
    plan made;
    double energy = forever;  // the makespan, and how many tasks come close to setting it
  };

  search(const graph& tasks, std::uint64_t seed);

  candidate attempt(recipe how);
  /// Small changes, for so many steps or tries, whichever end first.
  candidate improve(candidate from, double steps, int tries);
  /// Plans the graph backwards from its end, in the order of that plan, and then forwards again.
  candidate there_and_back(const candidate& from, bool keeps_hosts);

  [[nodiscard]] const candidate& best() const { return best_; }
  [[nodiscard]] double steps() const { return forwards_.steps() + backwards_steps_; }
  [[nodiscard]] bool is_optimal() const { return best_.made.makespan <= bound_ * (1 + 1e-9); }

 private:
  struct mirror;

  [[nodiscard]] double energy_of(const plan& made) const;
  recipe changed(const candidate& from, const std::vector<int>& critical);
  void move_with_neighbours(recipe& how, const plan& made, int t);
  void exchange(recipe& how, const plan& made, int t);
  void shake(recipe& how, const plan& made, int t);

  const graph& tasks_;
  placer forwards_;
  std::shared_ptr<mirror> backwards_;
  double backwards_steps_ = 0;
  random_numbers random_;
  std::vector<double> tails_;  // the least time from a task's end to the graph's
  double bound_;
  candidate best_;
};

}  // namespace faust::scheduler
