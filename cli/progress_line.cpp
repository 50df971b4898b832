#include "cli/progress_line.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/wording.hpp"
#include "framework/formats/units.hpp"

namespace faust::cli {

void progress_line::observe(const std::map<job::state, std::int64_t>& tasks, double now) {
  constexpr std::size_t most_samples = 240;
  tasks_ = {tasks, {}};
  now_ = now;
  total_ = ended_ = 0;
  for (const auto& [state, count] : tasks) {
    total_ += count;
    ended_ += job::has_ended(state) ? count : 0;
  }
  if (!samples_.empty() && ended_ < samples_.back().ended) samples_.clear();  // someone retried
  if (samples_.empty() || ended_ > samples_.back().ended) samples_.push_back({now, ended_});
  if (samples_.size() > most_samples) samples_.pop_front();
}

std::optional<double> progress_line::seconds_left() const {
  const auto running = tasks_.find(job::state::running);
  if (running == tasks_.end()) return std::nullopt;
  const auto& [first, last] = std::pair(samples_.front(), samples_.back());
  const auto left = total_ - ended_;
  const auto rounds = (left + running->second - 1) / running->second;
  const double estimate = samples_.size() > 1 ? static_cast<double>(left) * (last.at - first.at) /
                                                    static_cast<double>(last.ended - first.ended)
                                              : walltime_ * static_cast<double>(rounds);
  const double remaining = estimate - (now_ - last.at);
  return remaining > 0 ? std::optional(remaining) : std::nullopt;
}

std::string progress_line::plain() const {
  const auto left = seconds_left();
  return fmt::format(
      "{}/{} ({}%): {}{}", ended_, total_, total_ == 0 ? 100 : ended_ * 100 / total_,
      counts_text(tasks_),
      left ? "; about " + formats::format_duration(std::max(*left, 1.0)) + " left" : "");
}

std::string progress_line::drawn(std::size_t width) const {
  const std::size_t bar = std::min<std::size_t>(width / 4, 30);
  const auto filled =
      total_ == 0 ? bar : static_cast<std::size_t>(ended_) * bar / static_cast<std::size_t>(total_);
  return fmt::format("[{}{}] {}", std::string(filled, '#'), std::string(bar - filled, '.'), plain())
      .substr(0, width - 1);
}

}  // namespace faust::cli
