#include "agents/agent.hpp"

#include <fmt/core.h>

#include "agents/execute/program.hpp"
#include "agents/log.hpp"
#include "agents/output_files.hpp"
#include "framework/condor/policy.hpp"
#include "framework/condor/user_log.hpp"

namespace faust::agent {
namespace {

using namespace std::chrono_literals;

// How long news may wait for company while the cores have prefetched work to go on with.
constexpr auto longest_delay = 25ms;
constexpr auto spool_after = 200ms;
constexpr auto leave_after = 3s;
constexpr auto deaf_poll = 100ms;
// An idle agent does not stay on a host for ever. Its keeper starts another on its return.
constexpr auto orphaned_after = 1h;
// Of one report: 256 results with full streams are 64 MiB of JSON. Small ones weigh less, since a
// far agent can send only one report in a round trip, and gets no work while others wait.
constexpr std::size_t most_weight = 4096;
constexpr std::size_t full_weight = most_weight / 256;
constexpr std::size_t most_value_bytes = std::size_t{4} << 20U;
// Functions can return values faster than the store takes them.
constexpr std::size_t most_unsent_bytes = std::size_t{64} << 20U;

std::size_t weight_of(const store::ended_attempt& ending) {
  constexpr std::size_t bytes_a_unit = 2048;
  if (ending.made || ending.result.why != store::cause::success) return full_weight;
  return std::min(1 + (ending.out.tail.size() + ending.err.tail.size()) / bytes_a_unit,
                  full_weight);
}

}  // namespace

agent::agent(const enrolment& self, const nursery& shepherds, first_links links)
    : self_(self),
      link_(loop_, self.where, self.id),
      mailbox_(loop_),
      files_(std::make_shared<depot>(self.where, self.host, self.folder)),
      courier_(files_, self.read_description().peer_port, std::move(links.for_peers)),
      planner_(files_, self.id),
      steward_(office(),
               [this, mail = mailbox_](steward::readings latest) {
                 mail.post([this, latest = std::move(latest)] {
                   queues_ = latest;
                   post_sample();
                 });
               }),
      shards_(self.id, self.read_description().peer_port != 0),
      crew_(
          loop_, shepherds, files_,
          [this](const active_attempt& attempt, completion done) {
            attempt.serves ? foreman_.hear_exit(attempt, std::move(done))
                           : complete(attempt, std::move(done));
          },
          [this](store::saved_checkpoint saved) {
            news_.checkpoints.push_back(std::move(saved));
            exchange_by({});
          }),
      outbox_(self.folder / "spool", self.id),
      place_{self.host, self.folder, self.log_folder(), std::nullopt, 0, self.is_remote},
      foreman_({loop_, crew_, ledger_, backlog_, place_, files_, self.where,
                [this](const auto& of, auto ending) { record(of, std::move(ending)); },
                [this](store::job_id with_callees) { hear_foreman(with_callees); }}),
      own_environment_(std::make_shared<const std::vector<std::string>>(self.task_environment())),
      sweep_is_due_(!files_->cache().is_empty()) {
  if (links.to_store) link_.adopt(std::move(*links.to_store));
  // Many hosts start at once, and the store is tended already.
  if (self.is_remote) beat_at_ = clock::time_point::max();
  if (self.node) ends_at_ = self.node->ends_at;
  files_->is_on_a_node = self.node.has_value();
  place_.machine_ad = [this] { return machine_ad().text(); };
  apply_settings();
  if (self.is_borrower) listen_to_lender(loop_, [this](auto lent) { take_loan(lent); });
  loop_.on_termination([this] { set_mode(mode::terminating); });
}

void agent::start_task(const backlog::entry& tasks, clock::time_point now) {
  const auto& given = tasks.given;
  active_attempt attempt{{given.of->job.id, given.tasks.lo, given.generation, given.number},
                         given.of,
                         ledger_.take(given.of->needs),
                         now,
                         given.suspect};
  if (!given.reserved) attempt.declared_in = tasks.sequence;
  const auto& job = given.of->job;
  suspects_ += given.suspect && !job.function ? 1 : 0;
  place_.gpus = ledger_.total().gpus > 0 ? std::optional(attempt.gpus) : std::nullopt;
  set_alarms(attempt, now);
  try {
    if (job.function) {
      foreman_.start(tasks, attempt, now);
    } else {
      auto ready = job.condor.empty()
                       ? prepare(given.of, attempt.key, place_, *tasks.inherited, *tasks.added)
                       : prepare_for_condor(given.of, attempt.key, given.failures, place_,
                                            *tasks.inherited, *tasks.added);
      attempt.files = std::move(ready.files);
      attempt.condor = std::move(ready.condor);
      attempt.scratch = std::move(ready.scratch);
      if (job.program != 0) foreman_.keep_program(job.program);
      crew_.start(attempt, std::move(ready.work));
    }
  } catch (const std::exception& problem) {
    if (!job.function && dynamic_cast<const invalid_input*>(&problem) == nullptr) throw;
    auto rest = tasks;
    if (++rest.given.tasks.lo < rest.given.tasks.hi) backlog_.put_back(std::move(rest));
    complete(attempt, {failure(store::cause::launch_failed, problem.what()), {}, {}, false});
  }
  // The store is to learn of a reserved task's start, and to flush its record of any other's.
  news_.flush = true;
  exchange_by(now + (!given.reserved ? 10ms
                     : job.is_loop() ? loop_report_interval
                                     : longest_delay));
}

void agent::start_tasks(clock::time_point now) {
  const auto fits = [this](const store::amounts& needs) { return ledger_.fits(needs); };
  const auto portion = [this](backlog::entry& tasks) {
    return outbox_.bytes() > most_unsent_bytes ? 0 : foreman_.portion_of(tasks);
  };
  do {
    while (const auto task = backlog_.take_next(fits, portion)) start_task(*task, now);
  } while (foreman_.share_out());
}

void agent::complete(const active_attempt& attempt, completion done) {
  ledger_.give_back(attempt.of->needs, attempt.gpus);
  suspects_ -= attempt.suspect && !attempt.of->job.function ? 1 : 0;
  if (attempt.condor)
    done.result = condor::judge_exit(*attempt.condor, std::move(done.result), condor::wall_clock());
  if (attempt.leaves_for != nullptr && done.result.why == store::cause::preempted &&
      done.result.message.empty())
    done.result.message = attempt.leaves_for;
  store::ended_attempt ending{attempt.key, attempt.started, std::move(done.result),
                              std::move(done.out), std::move(done.err)};
  if (attempt.files) {
    ending.made = std::move(attempt.files->made);
    ending.producers_to_rerun = attempt.files->producers_to_rerun;
  }
  record(*attempt.of, std::move(ending));
}

void agent::record(const store::granted_job& of, store::ended_attempt ending) {
  const auto now = clock::now();
  const auto& job = of.job;
  auto& result = ending.result;
  if (result.why == store::cause::preempted && result.message.empty() &&
      (ends_at_ != clock::time_point::max() || (of.gang && of.gang->ends_in)))
    result.message = "its allocation came to an end";
  backlog_.note_completion(of, result.wall, now, ending.values ? ending.values->count : 1);
  if (result.why != store::cause::success) {
    if (!job.function) chains_broken_in_ = outbox_.next_sequence();
    if (!job.function && backlog_.has_chains()) give_back(clock::time_point::max());
    if (!job.is_step()) {
      log::info(fmt::format("task {}.{}, attempt {}: {} {}", job.leader,
                            job.index_at(ending.key.at), ending.key.number,
                            store::name_of(result.why), result.message));
    }
  } else if (!job.is_loop() && of.needs.cores > 0 && (!job.function || result.wall >= 0.2)) {
    note_timing(ending.key, result.wall, now);
  }
  const bool can_wait = backlog_.is_well_stocked() && news_weight_ < most_weight / 2;
  const bool is_routine = job.is_loop() && result.why == store::cause::success;
  exchange_by(!can_wait ? now : now + (is_routine ? loop_report_interval : longest_delay));
  value_bytes_ += ending.values ? ending.values->frames.size() : 0;
  news_weight_ += weight_of(ending);
  news_.ended.push_back(std::move(ending));
}

// A task's callees are to go ahead of its siblings, or all of those would come to wait at once.
void agent::hear_foreman(store::job_id with_callees) {
  if (with_callees != 0 && backlog_.has_tasks_of(with_callees)) give_back(clock::time_point::max());
  exchange_by({});
}

void agent::for_each_attempt(const foreman::visitor& visit) {
  crew_.for_each([&](active_attempt& attempt) {
    return attempt.serves ? foreman_.visit(*attempt.serves, visit) : visit(attempt);
  });
}

// Short tasks come by the thousand, so only a few of them are told of.
void agent::note_timing(const store::attempt_key& attempt, double wall, clock::time_point now) {
  const bool is_due =
      wall >= 0.2 ? news_.timings.size() < 8 : ++untimed_ >= 4 && now > timed_at_ + 100ms;
  if (!is_due) return;
  untimed_ = 0;
  news_.timings.push_back({attempt.job, attempt.at, wall});
  timed_at_ = now;
}

void agent::give_back(clock::time_point stale_at) {
  if (stale_at == clock::time_point::max()) foreman_.pull_back_all();
  for (const auto& tasks : backlog_.take_stale(stale_at)) {
    news_.returned.push_back(tasks);
    chains_broken_in_ = outbox_.next_sequence();
    exchange_by({});
  }
}

void agent::seal() {
  const auto long_ago = clock::now() - loop_report_interval;
  for_each_attempt([&](active_attempt& attempt) {
    const bool is_brief = attempt.of->job.is_loop() && attempt.started > long_ago;
    if (attempt.declared_in == active_attempt::undeclared &&
        (declares_all_ || !is_brief || news_.started.empty())) {
      attempt.declared_in = outbox_.next_sequence();
      news_.started.push_back({attempt.key, attempt.started});
    }
    return std::nullopt;
  });
  declares_all_ = false;
  value_bytes_ = news_weight_ = 0;
  outbox_.seal(std::exchange(news_, {}));
  exchange_at_ = clock::now() + heartbeat_;
}

std::optional<store::room> agent::room(clock::time_point now) {
  // Until the store has heard everything, it might hand out a task that has in fact been run.
  if (mode_ != mode::up || outbox_.size() > 1 || !news_.ended.empty() || !news_.returned.empty() ||
      news_.resync)
    return std::nullopt;
  store::room space{ledger_.free(), suspects_ == 0 && !foreman_.runs_suspect(), 0, 0, {}, {}, {}};
  backlog_.complete(space, ledger_.total().cores, now);
  space.with_nice = room_with_nice();
  space.takes_errands = !self_.is_remote;
  space.takes_tasks =
      ledger_.total().cores > 0 && (space.free.cores > 0 || space.reserve > 0 || space.with_nice);
  if (!space.takes_tasks && !space.takes_errands) return std::nullopt;
  space.known_environments = environments_.trimmed_ids();
  if (!space.takes_tasks) return space;
  for (const auto& [id, verdict] : std::exchange(matches_, {})) space.matches.push_back(verdict);
  foreman_.complete(space);
  return space;
}

void agent::talk(clock::time_point now) {
  if (outbox_.size() == 0 && errands_.empty() && now >= exchange_at_) seal();
  if (outbox_.size() > 0) {
    const auto on_reply = [this, now](const store::rows& result) {
      backlog_.note_round_trip(clock::now() - now, now);
      const auto sequence = outbox_.front().sequence;
      outbox_.acknowledge_front();
      hear(store::decode_exchange(result), sequence);
      tend_cache();
    };
    const auto on_failure = [this](store_link::failure kind) {
      finished_ = kind == store_link::failure::revoked;
      finished_ ? log::warn("this agent's login has been revoked") : exchange_by({});
    };
    link_.send(outbox_.front().as_call(room(now)), on_reply, on_failure);
  } else if (!errands_.empty()) {
    const auto on_result = [this](const store::rows& result) {
      errands_.front().on_result(result);
      errands_.pop_front();
    };
    const auto on_failure = [this](store_link::failure kind) {
      if (kind != store_link::failure::passing) errands_.pop_front();
    };
    link_.send(errands_.front().what, on_result, on_failure);
  } else if (mode_ == mode::terminating && has_nothing_left(now)) {
    link_.send(
        store::retire_call(self_.id), [this](const auto&) { finished_ = true; }, [](auto) {});
  }
}

void agent::accept(std::vector<store::grant> work, std::int64_t sequence) {
  const auto now = clock::now();
  bool usable = mode_ == mode::up;
  for (auto& given : work) {
    const auto& job = given.of->job;
    auto inherited =
        place_.is_home_of(job) ? environments_.find(job.environment) : own_environment_;
    auto added = environments_.find(job.added_environment);
    // A chain may hang from a task that has since failed, or been given back.
    usable = usable && inherited && added && (given.after == 0 || chains_broken_in_ <= sequence);
    backlog::entry tasks{std::move(given), std::move(inherited), std::move(added), sequence, now};
    has_nice_ = has_nice_ || tasks.given.of->is_nice;
    foreman_.note_grant(tasks);
    backlog_.add(std::move(tasks));
  }
  if (!usable) give_back(clock::time_point::max());
  start_tasks(now);
}

void agent::accept(store::pushed_work pushed) {
  if (pushed.after_exchange <= last_push_) return;
  last_push_ = pushed.after_exchange;
  accept(std::move(pushed.work), last_push_);
}

void agent::plan_next_poll(const store::exchange_reply& reply) {
  const bool was_idle =
      std::exchange(is_idle_, reply.hungry && reply.work.empty() && !reply.wake_in &&
                                  ledger_.free().cores == ledger_.total().cores);
  if (was_idle && !reply.work.empty() && poll_pause_ > deaf_poll / 2) {
    if (++unannounced_ == 2)
      log::warn("work comes with no notification, as through pgbouncer; polling until one arrives");
    // Perhaps others were woken for it instead.
    errands_.push_back({store::ping_call(self_.id), [](const auto&) {}});
  }
  // A submission that crossed with this exchange found no hungry agent to wake, so ask again soon.
  const auto longest =
      unannounced_ > 0 ? std::min<clock::duration>(heartbeat_, deaf_poll) : heartbeat_;
  poll_pause_ = reply.work.empty() ? std::min(longest, 4 * poll_pause_ + 1ms) : 0ms;
  if (reply.hungry) {
    if (!reply.contended && reply.work.empty()) backlog_.note_hunger(), foreman_.note_hunger();
    exchange_by(clock::now() + poll_pause_ + (reply.contended ? 0ms : 20ms));
  }
  if (reply.wake_in)
    exchange_by(store::deadline_after(std::chrono::duration<double>(*reply.wake_in)));
}

void agent::hear(store::exchange_reply reply, std::int64_t sequence) {
  remove_outputs(self_.log_folder(), reply.dropped_files);
  switch (reply.status) {
    case store::agent_status::ok:
      for (const auto& tasks : reply.taken) foreman_.give_up(tasks);
      if (reply.ordered) obey(*reply.ordered, sequence);
      if (reply.wants_courier) courier_.call();
      if (reply.wants_planner) planner_.plan();
      if (reply.wants_steward) steward_.call();
      if (reply.has_shards) shards_.call(shared_way_to_store());
      if (reply.wants_seating) planner_.seat_gangs();
      if (reply.must_yield) shed({0, 0, 0, {}}, true);
      if (!reply.to_judge.empty()) judge(reply.to_judge);
      for (auto& [id, variables] : reply.environments) environments_.add(id, std::move(variables));
      plan_next_poll(reply);
      accept(std::move(reply.work), sequence);
      if (reply.pushed) accept(std::move(*reply.pushed));
      break;
    case store::agent_status::resync:
      log::warn("the store had lost track of this agent; declaring its tasks again");
      give_back(clock::time_point::max());
      declares_all_ = true;
      for_each_attempt([](active_attempt& attempt) {
        attempt.declared_in = active_attempt::undeclared;
        return std::nullopt;
      });
      news_.resync = true;
      posted_.clear();
      exchange_by({});
      break;
    default:
      log::warn("another agent has taken this host's name, or this is no longer the same store");
      finished_ = true;
  }
}

// On the connections that its tasks use, since a store has only so many.
store::location agent::shared_way_to_store() const {
  return place_.store_uri.empty() ? self_.where : store::location{self_.folder, place_.store_uri};
}

void agent::tend_cache() {
  if (outbox_.size() > 0 || !news_.ended.empty() || !news_.checkpoints.empty()) return;
  if (files_->cache().note_reported(crew_.busy_since(clock::now()))) courier_.trim();
  if (std::exchange(sweep_is_due_, false) && !files_->cache().is_empty()) courier_.sweep();
}

bool agent::has_nothing_left(clock::time_point now) const {
  return crew_.size() == 0 && !shards_.is_handing_over() &&
         (now >= serves_nodes_until_ || !steward_.has_allocations());
}

void agent::ride_out_outage(clock::time_point now) {
  const auto since = link_.silent_since();
  if (!since || now < *since + spool_after) return;
  if (!news_.ended.empty() || !news_.returned.empty() || !news_.checkpoints.empty()) seal();
  outbox_.spool();
  const bool is_orphan =
      self_.is_remote && now > *since + (self_.node ? self_.node->patience : orphaned_after);
  if (crew_.size() == 0 &&
      (is_orphan || (mode_ == mode::terminating && now > *since + leave_after)))
    finished_ = true;
}

agent::clock::time_point agent::next_deadline(clock::time_point now) const {
  auto deadline =
      std::min({beat_at_, alarm_at_, owner_at_, foreman_.next_tick(), link_.next_tick(now)});
  if (!is_making_room_) deadline = std::min(deadline, backlog_.next_stale());
  if (link_.can_send(now)) deadline = std::min(deadline, exchange_at_);
  if (link_.silent_since()) deadline = std::min(deadline, now + spool_after);
  if (now < serves_nodes_until_ || shards_.is_handing_over())
    deadline = std::min(deadline, now + 50ms);
  return deadline;
}

void agent::run() {
  while (!finished_) {
    const auto now = clock::now();
    if (now >= foreman_.next_tick()) foreman_.tick(now);
    if (!is_making_room_) give_back(now);
    start_tasks(now);
    if (news_weight_ >= most_weight || value_bytes_ >= most_value_bytes) seal();
    for (const auto& payload : link_.take_notifications()) {
      poll_pause_ = {};
      unannounced_ = 0;
      store::is_signed(payload, self_.push_key) ? accept(store::decode_push(payload))
                                                : exchange_by(now);
    }
    give_way(now);
    if (now >= alarm_at_) ring_alarms(now);
    if (now >= beat_at_) beat(now);
    ride_out_outage(now);
    link_.tick(now);
    if (link_.can_send(now)) talk(now);
    if (!finished_) loop_.run_until(next_deadline(now));
  }
  if (crew_.size() == 0) self_.mark_clean_exit();
}

}  // namespace faust::agent
