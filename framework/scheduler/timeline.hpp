#pragma once

#include <vector>

#include "framework/scheduler/problem.hpp"

namespace faust::scheduler {

/// What a host, or a line, has free from moment to moment.
class timeline {
 public:
  /// Gaps before the last `memory` changes are given up, which bounds the cost of a search.
  explicit timeline(capacity whole = {}, std::size_t memory = SIZE_MAX);

  void clear();
  /// The first start from `ready` on, or `forever` if there is none before `limit`.
  [[nodiscard]] double earliest(double ready, double duration, const capacity& needs,
                                double limit = forever) const;
  [[nodiscard]] bool has_room_between(double from, double to, const capacity& needs) const;
  void take(double start, double finish, const capacity& needs);
  /// How many changes earliest() has looked at since clear().
  [[nodiscard]] std::size_t visits() const { return visits_; }

 private:
  struct step {
    double at;
    capacity free;
  };

  [[nodiscard]] std::size_t step_at(double moment, std::size_t from) const;
  std::size_t split_at(double moment);

  capacity whole_;
  std::size_t memory_;
  std::vector<step> steps_;
  std::size_t first_open_ = 0;
  mutable std::size_t visits_ = 0;
};

}  // namespace faust::scheduler
