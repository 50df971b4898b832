#include <algorithm>

#include "agents/agent.hpp"

namespace faust::agent {
namespace {

store::clock::duration span_of(double seconds) {
  return std::chrono::ceil<store::clock::duration>(
      std::chrono::duration<double>(std::min(seconds, 1e9)));
}

}  // namespace

// A gang's members all stop when the first of their allocations does.
void agent::set_alarms(active_attempt& attempt, clock::time_point now) {
  const auto& job = attempt.of->job;
  const auto& gang = attempt.of->gang;
  if (gang && gang->ends_in) attempt.ends_at = now + span_of(*gang->ends_in);
  const auto end = std::min(attempt.ends_at, ends_at_);
  attempt.awaits_warning = job.warning_signal != 0 && end != clock::time_point::max() &&
                           end - span_of(job.warning_lead) > now;
  if (job.checkpoint_every > 0) attempt.save_at = now + span_of(job.checkpoint_every);
  if (attempt.awaits_warning || gang || job.checkpoint_every > 0) alarm_at_ = now;
}

void agent::end_within(double seconds) {
  ends_at_ = std::min(ends_at_, clock::now() + span_of(seconds));
  alarm_at_ = clock::now();
}

void agent::ring_alarms(clock::time_point now) {
  if (now >= ends_at_) set_mode(mode::terminating);
  alarm_at_ = clock::time_point::max();
  const auto is_due = [&](clock::time_point moment) {
    if (moment > now) alarm_at_ = std::min(alarm_at_, moment);
    return moment <= now;
  };
  if (is_due(ends_at_)) return;
  std::vector<std::shared_ptr<task_files>> to_save;
  for_each_attempt([&](active_attempt& attempt) -> std::optional<message_kind> {
    const auto& job = attempt.of->job;
    if (is_due(attempt.save_at)) {
      is_due(attempt.save_at = now + span_of(job.checkpoint_every));
      to_save.push_back(attempt.files);
    }
    if (is_due(attempt.ends_at)) return message_kind::preempt;
    if (!attempt.awaits_warning ||
        !is_due(std::min(attempt.ends_at, ends_at_) - span_of(job.warning_lead)))
      return std::nullopt;
    attempt.awaits_warning = false;
    return message_kind::warn;
  });
  for (const auto& task : to_save) crew_.save(task);
}

}  // namespace faust::agent
