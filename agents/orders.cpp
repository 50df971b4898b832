#include <fmt/core.h>

#include <algorithm>

#include "advert/companion.hpp"
#include "agents/agent.hpp"
#include "agents/log.hpp"
#include "agents/output_files.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::agent {

using namespace std::chrono_literals;

// While the store is away, samples are dropped rather than queued.
constexpr std::size_t most_errands = 4;

void agent::obey(const store::orders& ordered, std::int64_t sequence) {
  // Some of what waits here may have been canceled, held or edited. The store hands out the rest
  // again.
  if (ordered.recalls) give_back(clock::time_point::max());

  if (ordered.ends_in) end_within(*ordered.ends_in);

  std::multimap<store::job_id, store::holding> holdings;
  for (const auto& held : ordered.holdings) holdings.emplace(held.tasks.job, held);
  for_each_attempt([&](active_attempt& attempt) -> std::optional<message_kind> {
    if (attempt.declared_in == active_attempt::undeclared && attempt.of->job.function &&
        ordered.recalls) {
      declares_all_ = true;
      exchange_by({});
    }
    if (attempt.declared_in > sequence) return std::nullopt;
    const auto [first, last] = holdings.equal_range(attempt.key.job);
    const auto found = std::find_if(first, last, [&](const auto& entry) {
      const auto& held = entry.second;
      return held.tasks.lo <= attempt.key.at && attempt.key.at < held.tasks.hi &&
             held.generation == attempt.key.generation;
    });
    if (found == last || found->second.state == store::standing::canceled)
      return message_kind::cancel;
    if (found->second.state == store::standing::racing)
      attempt.declared_in = active_attempt::undeclared;
    attempt.is_suspended = found->second.state == store::standing::suspended;
    return attempt.is_suspended || attempt.paused_at ? message_kind::suspend : message_kind::resume;
  });
  is_drained_ = ordered.is_drained;
  if (is_drained_) vacate(true);

  for (const auto& command : ordered.commands) {
    const auto reply = carry_out(command.name);
    errands_.push_back({store::answer_call(command, reply)});
  }
  sweep_is_due_ = sweep_is_due_ || !ordered.purged.empty();
  remove_outputs_of(self_.folder, ordered.purged);
}

std::string agent::carry_out(const std::string& command) {
  if (command == "ping") return "pong";
  log::info("command: " + formats::in_quotes(command));
  if (command == "drain") {
    set_mode(mode::draining);
    vacate(true);
  } else if (command == "vacate") {
    vacate(false);
  } else if (command == "resume") {
    set_mode(mode::up);
  } else if (command == "terminate") {
    self_.mark_dismissed();
    set_mode(mode::terminating);
  } else if (command == "reload") {
    try {
      apply_settings();
      errands_.push_back({self_.registration(self_.read_settings())});
      exchange_by({});
    } catch (const invalid_input& problem) {
      return formats::printable(problem.what());
    }
  } else {
    return "unknown command " + formats::in_quotes(command) +
           "; there are ping, drain, vacate, resume, reload and terminate";
  }
  return "ok";
}

void agent::apply_settings() {
  const auto settings = self_.read_settings();
  ledger_.set_capacity(capacity_of(settings));
  offered_ = ledger_.total();
  place_.grace = settings.grace;
  heartbeat_ = std::chrono::ceil<clock::duration>(
      std::chrono::duration<double>(std::min(settings.lease / 6, 2.0)));
  beat_at_ = std::min(beat_at_, clock::now() + heartbeat_);
  const auto description = self_.read_description();
  facts_ = self_.facts();
  if (facts_.contains("speed")) place_.speed = facts_["speed"];
  files_->lease = settings.lease;
  files_->cache().set_limit(description.cache);
  sampler_.emplace(description, self_.folder,
                   [this, mail = mailbox_] { mail.post([this] { post_sample(); }); });
  apply_sharing(settings);
  const auto& total = offered_;
  log::info(fmt::format("{} offers {}, {} and {}", self_.host,
                        formats::counted(total.cores, "core"), formats::format_size(total.memory),
                        formats::counted(total.gpus, "GPU")));
}

void agent::set_mode(mode next) {
  if (mode_ == mode::terminating) return;
  mode_ = next;
  give_back(clock::time_point::max());
  if (next == mode::terminating) {
    for_each_attempt([](const active_attempt&) { return message_kind::preempt; });
    foreman_.close();
    shards_.hand_over();
    // An agent that is only being restarted finds its allocations again.
    if (self_.is_closing_down()) {
      steward_.close();
      serves_nodes_until_ = clock::now() + 20s;
    }
  }
  post_state();
  exchange_by({});
}

void agent::post_state() {
  const auto free = ledger_.free();
  std::map<std::string, std::string> state{
      {"state", mode_ == mode::up ? "up" : "draining"},
      {"running", std::to_string(crew_.size() - foreman_.resting())},
      {"free_cores", std::to_string(free.cores)},
      {"free_memory", std::to_string(free.memory)},
      {"free_gpus", std::to_string(free.gpus)}};
  if (state == posted_ && !has_new_sample_) return;
  const bool is_sample =
      std::exchange(has_new_sample_, false) || state["state"] != posted_["state"];
  posted_ = state;
  state["cores"] = std::to_string(ledger_.total().cores);
  state.insert(presence_readings_.begin(), presence_readings_.end());
  state.merge(sampler_->latest());
  state.insert(queues_.begin(), queues_.end());
  if (state.contains("speed")) place_.speed = state["speed"];
  errands_.push_back({store::post_state_call(self_.id, state, is_sample)});
}

void agent::post_sample() {
  has_new_sample_ = true;
  if (errands_.size() < most_errands) post_state();
}

head_office agent::office() const {
  return {files_, self_.where, self_.folder, [&self = self_] {
            auto description = self.read_description();
            description.lease = self.read_settings().lease;
            return description;
          }};
}

void agent::revive_keeper() const {
  const auto& where = self_.where;
  if (self_.folder != where.agent_folder() || mode_ == mode::terminating || where.is_stopped() ||
      !std::filesystem::exists(where.keeper_folder()))
    return;
  try {
    store::ensure_keeper(where);
  } catch (const error& problem) {
    log::warn(problem.what());
  }
}

void agent::beat(clock::time_point now) {
  beat_at_ = now + heartbeat_;
  crew_.tend(now);
  files_->rest(now);
  revive_keeper();
  if (self_.folder_was_removed()) set_mode(mode::terminating);
  if (!errands_.empty()) return;
  // Its head tends the store, and nodes may be many.
  if (self_.node) return post_state();
  // A pause in tending counts as the store's, so it must be short beside every lease.
  errands_.push_back({store::tend_call(), [this, now](const store::rows& result) {
                        const std::chrono::duration<double> shortest(result[0].real());
                        if (!self_.is_remote && shortest > 0s)
                          beat_at_ = std::min(
                              beat_at_, now + std::chrono::ceil<clock::duration>(shortest / 6));
                      }});
  post_state();
}

}  // namespace faust::agent
