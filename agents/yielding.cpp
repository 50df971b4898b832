#include <algorithm>
#include <set>

#include "agents/agent.hpp"
#include "framework/data/folder_mark.hpp"
#include "framework/planning/matching.hpp"

namespace faust::agent {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_remembered = 1024;

bool takes_room(const active_attempt& attempt) { return attempt.of->needs.cores > 0; }

std::optional<message_kind> send_away(active_attempt& attempt, const char* why) {
  if (attempt.leaves_for != nullptr) return std::nullopt;
  attempt.leaves_for = why;
  return message_kind::preempt;
}

store::match match_with(const store::task_class& asked, const classad::ad& machine) {
  return planning::match_of(planning::job_ad(asked), machine, asked.id);
}

}  // namespace

classad::ad agent::machine_ad() const {
  store::host_record self{self_.host, "up",   offered_,          "", store::machine_name(),
                          "",         facts_, presence_readings_};
  self.monitor.merge(sampler_->latest());
  if (self_.node) self.pool = self_.node->pool;
  return planning::machine_ad(self);
}

void agent::judge(const std::vector<store::task_class>& classes) {
  const auto machine = machine_ad();
  if (judged_.size() > most_remembered) {
    auto all = std::exchange(judged_, {});
    for_each_attempt([&](active_attempt& attempt) {
      judged_.insert(all.extract(attempt.of->class_id));
      return std::nullopt;
    });
  }
  for (const auto& asked : classes) {
    auto verdict = match_with(asked, machine);
    const bool sees =
        asked.folder.path.empty() || data::can_work_in(asked.folder.path, asked.folder.mark);
    verdict.allowed = verdict.allowed && sees;
    if (presence_ && sees) judged_[asked.id] = {asked, verdict.allowed};
    matches_[asked.id] = verdict;
  }
  exchange_by({});
}

void agent::apply_sharing(const deploy::agent_settings& settings) {
  auto sharing = settings.sharing;
  policy_ = owner_policy(sharing);
  presence_.reset();
  presence_readings_.clear();
  is_open_ = true;
  if (sharing.contains("start") || sharing.contains("suspend") || sharing.contains("vacate"))
    presence_.emplace(sharing["idle_command"]);
  if (!presence_) judged_.clear();
  auto borrower = borrower_for(self_, settings);
  if (lender_ && lender_->borrower() != borrower) lender_.reset();
  if (!lender_ && sharing.contains("flock")) lender_.emplace(self_, std::move(borrower));
  if (self_.is_borrower) ledger_.set_capacity({{loan_.cores, loan_.memory, 0, {}}, {}});
  heed_owner(clock::now());
}

void agent::heed_owner(clock::time_point now) {
  owner_at_ = presence_ || lender_ ? now + 1s : clock::time_point::max();
  int busy_cores = 0;
  int frozen = 0;
  for_each_attempt([&](active_attempt& attempt) {
    if (!attempt.paused_at && !attempt.is_suspended) busy_cores += attempt.of->needs.cores;
    frozen += attempt.paused_at ? 1 : 0;
    return std::nullopt;
  });
  auto before = std::exchange(presence_readings_,
                              presence_ ? presence_->measure(now, busy_cores) : readings());
  for (const auto& [name, value] : {std::pair{"frozen", frozen > 0 ? std::to_string(frozen) : ""},
                                    {"flock.problem", lender_ ? lender_->problem() : ""}}) {
    if (!value.empty()) presence_readings_[name] = value;
    if (value != before[name]) has_new_sample_ = true;
  }
  if (self_.is_borrower) presence_readings_["lent_cores"] = std::to_string(loan_.cores);
  const auto machine = machine_ad();
  bool has_changed = std::exchange(is_open_, !planning::objection_of(machine, {})) != is_open_;
  for (auto& [id, known] : judged_) {
    const auto verdict = match_with(known.first, machine);
    if (std::exchange(known.second, verdict.allowed) == verdict.allowed) continue;
    matches_[id] = verdict;
    has_changed = true;
  }
  if (has_changed && presence_) {
    give_back(clock::time_point::max());
    post_sample();
    exchange_by({});
  }
  if (has_new_sample_) post_sample();
  for_each_attempt([&](active_attempt& attempt) { return owners_order(attempt, machine, now); });
}

std::optional<message_kind> agent::owners_order(active_attempt& attempt, const classad::ad& machine,
                                                clock::time_point now) const {
  using seconds = std::chrono::duration<double>;
  if (!takes_room(attempt) || attempt.leaves_for != nullptr) return std::nullopt;
  const auto known = judged_.find(attempt.of->class_id);
  const auto since = attempt.paused_at.value_or(std::max(attempt.resumed_at, attempt.started));
  switch (policy_.judge(
      machine, known == judged_.end() ? classad::ad() : planning::job_ad(known->second.first),
      {attempt.paused_at.has_value(), seconds(now - since).count(),
       seconds(now - attempt.started).count()})) {
    case owner_policy::verdict::vacate:
      return send_away(attempt, "its host's owner had it vacated");
    case owner_policy::verdict::suspend:
      attempt.paused_at = attempt.paused_at.value_or(now);
      return message_kind::suspend;
    case owner_policy::verdict::resume:
      attempt.paused_at.reset();
      attempt.resumed_at = now;
      return attempt.is_suspended ? std::nullopt : std::optional(message_kind::resume);
    default:
      return std::nullopt;
  }
}

// The youngest go first, as they have the least to lose.
void agent::shed(store::amounts room, bool only_nice) {
  std::vector<const active_attempt*> staying;
  for_each_attempt([&](active_attempt& attempt) {
    if (takes_room(attempt) && attempt.leaves_for == nullptr) staying.push_back(&attempt);
    return std::nullopt;
  });
  std::ranges::sort(staying, {},
                    [](const auto* one) { return std::pair(one->of->is_nice, one->started); });
  std::set<const active_attempt*> going;
  for (const auto* one : staying) {
    if (fits_in(one->of->needs, room) || (only_nice && !one->of->is_nice)) {
      subtract(room, one->of->needs);
    } else {
      going.insert(one);
    }
  }
  if (going.empty()) return;
  for_each_attempt([&](active_attempt& attempt) -> std::optional<message_kind> {
    if (!going.contains(&attempt)) return std::nullopt;
    return send_away(attempt, only_nice ? "it is nice, and gave way to another task"
                                        : "its host was only lent, and was taken back");
  });
}

std::optional<store::amounts> agent::room_with_nice() {
  if (!has_nice_) return std::nullopt;
  auto room = ledger_.free();
  bool has_any = false;
  for_each_attempt([&](active_attempt& attempt) {
    if (attempt.of->is_nice) subtract(room, attempt.of->needs, -1);
    has_any = has_any || attempt.of->is_nice;
    return std::nullopt;
  });
  has_nice_ = has_any || !backlog_.is_empty();
  return has_any ? std::optional(backlog_.room_after_grants(std::move(room))) : std::nullopt;
}

void agent::give_way(clock::time_point now) {
  if (now >= owner_at_) heed_owner(now);
  if (lender_) {
    const bool lends = mode_ == mode::up && is_open_ && !is_drained_ && backlog_.is_empty();
    const auto idle = ledger_.free();
    lender_->offer(lends ? loan{idle.cores, idle.memory} : loan(), now);
  }
  is_making_room_ = false;
  if (!has_nice_ || backlog_.is_empty()) return;
  shed(backlog_.room_after_grants(ledger_.total()), true);
  for_each_attempt([&](active_attempt& attempt) {
    is_making_room_ = is_making_room_ || attempt.leaves_for != nullptr;
    return std::nullopt;
  });
}

void agent::take_loan(std::optional<loan> lent) {
  if (!lent) return set_mode(mode::terminating);
  if (std::exchange(loan_, *lent) == *lent) return;
  ledger_.set_capacity({{loan_.cores, loan_.memory, 0, {}}, {}});
  give_back(clock::time_point::max());
  shed(ledger_.total(), false);
  heed_owner(clock::now());
  exchange_by({});
}

void agent::vacate(bool only_with_checkpoints) {
  for_each_attempt([&](active_attempt& attempt) -> std::optional<message_kind> {
    if (!takes_room(attempt) || (only_with_checkpoints && attempt.of->job.checkpoints.empty()))
      return std::nullopt;
    return send_away(attempt, "its host was drained");
  });
}

}  // namespace faust::agent
