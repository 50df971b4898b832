#include "framework/scheduler/timeline.hpp"

#include <algorithm>

namespace faust::scheduler {

timeline::timeline(capacity whole, std::size_t memory) : whole_(whole), memory_(memory) { clear(); }

void timeline::clear() {
  steps_.assign(1, {0, whole_});
  first_open_ = 0;
  visits_ = 0;
}

std::size_t timeline::step_at(double moment, std::size_t from) const {
  const auto after =
      std::upper_bound(steps_.begin() + static_cast<std::ptrdiff_t>(from) + 1, steps_.end(), moment,
                       [](double at, const step& one) { return at < one.at; });
  return static_cast<std::size_t>(after - steps_.begin()) - 1;
}

double timeline::earliest(double ready, double duration, const capacity& needs,
                          double limit) const {
  double start = std::max(ready, steps_[first_open_].at);
  if (start >= limit) return forever;
  for (auto n = step_at(start, first_open_); n + 1 < steps_.size(); ++n, ++visits_) {
    if (!needs.fits_in(steps_[n].free)) {
      start = steps_[n + 1].at;
      if (start >= limit) return forever;
    } else if (steps_[n + 1].at >= start + duration) {
      break;
    }
  }
  return start;
}

bool timeline::has_room_between(double from, double to, const capacity& needs) const {
  constexpr std::size_t most_looked_at = 256;  // those nearest to `to`
  if (from >= to) return false;
  const auto last = step_at(to, 0);
  const auto first = std::max(step_at(from, 0), last - std::min(last, most_looked_at));
  for (auto n = first; n <= last; ++n) {
    if (needs.fits_in(steps_[n].free)) return true;
  }
  return false;
}

std::size_t timeline::split_at(double moment) {
  const auto n = step_at(moment, 0);
  if (steps_[n].at == moment) return n;
  steps_.insert(steps_.begin() + static_cast<std::ptrdiff_t>(n) + 1, {moment, steps_[n].free});
  if (n < first_open_) ++first_open_;
  return n + 1;
}

void timeline::take(double start, double finish, const capacity& needs) {
  if (!(finish > start)) return;
  const auto first = split_at(start);
  const auto end = split_at(finish);
  for (auto n = first; n < end; ++n) steps_[n].free.add(needs, -1);
  // Where one task follows another on a full host, nothing changes.
  if (first > first_open_ && steps_[first].free == steps_[first - 1].free)
    steps_.erase(steps_.begin() + static_cast<std::ptrdiff_t>(first));
  if (steps_.size() > memory_) first_open_ = std::max(first_open_, steps_.size() - memory_);
  while (first_open_ + 1 < steps_.size() && steps_[first_open_].free.cores <= 0) ++first_open_;
}

}  // namespace faust::scheduler
