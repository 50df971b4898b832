#pragma once

#include <deque>
#include <optional>
#include <string>

#include "framework/job/progress.hpp"

namespace faust::cli {

/// Words a set of tasks' progress, with an estimate of the time left. It does no I/O.
class progress_line {
 public:
  /// `walltime` is the user's estimate for one task, or 0.
  explicit progress_line(double walltime) : walltime_(walltime) {}

  /// `now` is in seconds since watching began.
  void observe(const std::map<job::state, std::int64_t>& tasks, double now);
  [[nodiscard]] std::optional<double> seconds_left() const;

  [[nodiscard]] std::string plain() const;
  /// With a bar, in at most `width` columns.
  [[nodiscard]] std::string drawn(std::size_t width) const;

 private:
  struct sample {
    double at;
    std::int64_t ended;
  };

  double walltime_;
  job::counts tasks_;
  std::int64_t total_ = 0;
  std::int64_t ended_ = 0;
  double now_ = 0;
  std::deque<sample> samples_;  // the first look, and then each at which more had ended
};

}  // namespace faust::cli
