#include "agents/workers/foreman.hpp"

#include <algorithm>
#include <thread>

#include "agents/execute/program.hpp"
#include "agents/log.hpp"
#include "agents/workers/programs.hpp"
#include "framework/function/cell.hpp"

namespace faust::agent {
namespace {

using namespace std::chrono_literals;
using function::word;

constexpr auto short_tick = 25ms;
constexpr auto publish_after = 150ms;
constexpr std::int64_t longest_stride = 8192;

function::job_terms terms_of(const store::launch& job) {
  const auto& work = *job.function;
  return {job.id,          work.shape,     job.command,    work.arguments,   job.is_array,
          job.first_index, job.index_step, work.end_index, work.callee_hosts};
}

store::amounts cores_of(const worker& one) { return {one.attempt.of->needs.cores, 0, 0, {}}; }

}  // namespace

foreman::foreman(surroundings agent) : agent_(std::move(agent)), mailbox_(agent_.loop) {
  try {
    open_store();
  } catch (const error& problem) {
    log::warn(std::string(problem.what()) + "; functions and tuples cannot be used here");
  }
}

std::int64_t foreman::portion_of(backlog::entry& tasks) const {
  const auto& [of, range, generation, number, reserved, suspect, after, failures] = tasks.given;
  if (!reserved || suspect || needs_own_process(of->job, *tasks.added)) return 1;
  const auto size = range.hi - range.lo;
  const auto workers = std::max((agent_.room.total().cores - cores_aside()) / of->needs.cores, 1);
  auto count = tasks.cuts ? tasks.cuts->next(size, workers) : size;
  if (of->job.is_loop()) return count;
  if (!tasks.cuts) count = loop::chunker(loop::rule::gss).next(size, workers);
  count = std::min(count, stride_);
  // All of it must fit in the socket of a worker that is not reading.
  while (count > 1 &&
         of->arguments.frames_of({range.lo, range.lo + count}).size() > function::largest_cell)
    count /= 2;
  return count;
}

void foreman::start(const backlog::entry& tasks, active_attempt attempt, time_point now) {
  const auto& given = tasks.given;
  const auto one = worker_for(tasks, attempt);
  one->attempt = std::move(attempt);
  one->duty.emplace(tasks, *one->board, now);
  one->holds_room = true;
  one->is_duplicated = false;
  one->paused_for = {};
  if (std::exchange(one->known_job, given.of->job.id) != given.of->job.id)
    one->link.send(word::job, to_bytes(terms_of(given.of->job)));
  one->link.send(word::slice, to_bytes(function::slice{
                                  given.tasks.lo, given.generation, given.number,
                                  std::string(given.of->arguments.frames_of(given.tasks))}));
  tick_at_ = std::min(tick_at_, now + short_tick);
}

void foreman::listen(const place& one) {
  agent_.loop.when_ready(one->link.fd(), event_loop::event::readable, [this, one] {
    const bool is_there = one->link.fill(false);
    while (const auto said = one->link.take()) hear(one, *said);
    is_there ? listen(one) : void(one->is_leaving = true);
  });
}

void foreman::hear(const place& one, const function::worker_channel::message& said) try {
  if (!one->duty) return;
  if (said.kind == word::stopped) {
    hear_stop(*one, from_bytes<std::optional<function::last_task>>(said.body));
  } else if (said.kind == word::wants_file) {
    fetch_for(one, said.body);
  } else if (said.kind == word::waiting && !std::exchange(one->is_waiting, true)) {
    agent_.room.give_back(cores_of(*one), {});
    pull_back(*one);
    agent_.on_news(one->attempt.key.job);
  } else if (said.kind == word::resumed && std::exchange(one->is_waiting, false)) {
    // It does not wait for a core, which a task that waits for it in turn may be holding.
    agent_.room.take(cores_of(*one));
  }
} catch (const std::exception&) {
  // Its function has written to the socket, or damaged the worker.
  dismiss(*one);
}

void foreman::fetch_for(const place& one, const std::string& cell) {
  std::thread([files = agent_.files, reply = mailbox_, asker = std::weak_ptr(one),
               folder = one->folder,
               value = std::get<store::file_entry>(function::meaning_of(cell))] {
    reply.post([asker, problem = fetch_value(*files, value, folder)] {
      if (const auto living = asker.lock()) living->link.send(word::file_is_there, problem);
    });
  }).detach();
}

void foreman::report(worker& one, store::ended_attempt ending) {
  if (one.may_have_rivals() && ending.result.why == store::cause::success)
    cancel_rivals(one, ending);
  agent_.on_ending(*one.attempt.of, std::move(ending));
}

void foreman::harvest(worker& one) {
  for (auto& row : one.duty->harvest()) {
    one.has_worked = true;
    report(one, std::move(row));
  }
}

void foreman::hear_stop(worker& one, const std::optional<function::last_task>& last) {
  if (one.is_for_one_task()) {
    one.last = last;
    return dismiss(one);
  }
  harvest(one);
  const bool has_last = last && one.duty->rest(0);
  if (has_last) {
    const bool has_thrown = last->why != store::cause::success;
    auto ending = one.duty->end_current(failure(last->why, last->message, has_thrown ? 1 : 0),
                                        store::clock::now());
    ending.values =
        store::returned_values::of_one(last->cell, !has_thrown && last->cell != function::nil_cell);
    one.logs.finish(ending);
    one.has_worked = true;
    report(one, std::move(ending));
  }
  // What is sent and not run is sent again.
  if (!one.is_on_loop()) {
    stride_ =
        std::min(2 * (has_last ? std::int64_t{one.duty->finished()} + 1 : stride_), longest_stride);
  }
  end_shift(one, has_last ? 1 : 0);
  if (is_closing_) dismiss(one);
}

void foreman::release_room(worker& one) {
  if (!std::exchange(one.holds_room, false)) return;
  if (std::exchange(one.is_waiting, false)) agent_.room.take(cores_of(one));
  agent_.room.give_back(one.attempt.of->needs, one.attempt.gpus);
}

void foreman::end_shift(worker& one, std::uint32_t skipped) {
  if (auto rest = one.duty->rest(skipped)) agent_.waiting.put_back(std::move(*rest));
  one.duty.reset();
  one.logs.publish(std::nullopt);
  one.idle_since = store::clock::now();
  if (!one.aside_since) release_room(one);
  workers_.splice(
      workers_.begin(), workers_,
      std::ranges::find_if(workers_, [&](const auto& other) { return other.get() == &one; }));
  if (agent_.waiting.is_empty()) agent_.on_news(0);
}

void foreman::refresh(worker& one) {
  const auto now_at = one.is_for_one_task() ? std::nullopt : one.duty->current();
  if (!now_at) return;
  one.attempt.started = one.duty->current_since();
  if (*now_at == one.attempt.key) return;
  one.attempt.key = *now_at;
  one.attempt.declared_in = active_attempt::undeclared;
  one.is_duplicated = false;
  one.paused_for = {};
}

std::optional<message_kind> foreman::visit(worker& one, const visitor& see) {
  if (!one.duty || (!one.is_for_one_task() && !one.duty->current())) return std::nullopt;
  refresh(one);
  const auto seen = one.attempt.key;
  const auto what = see(one.attempt);
  // One that is set aside keeps its cores, and may yet recover.
  if (what == message_kind::cancel && one.aside_since && one.is_duplicated) return std::nullopt;
  if (!what || (what == message_kind::resume && !one.suspended_at)) return std::nullopt;
  pull_back(one);
  refresh(one);
  if (one.attempt.key != seen && what != message_kind::preempt) return std::nullopt;
  const auto now = store::clock::now();
  if (what == message_kind::suspend) one.suspended_at = one.suspended_at.value_or(now);
  if (what == message_kind::resume)
    one.paused_for += now - *std::exchange(one.suspended_at, std::nullopt);
  one.is_leaving = one.is_leaving || what == message_kind::cancel || what == message_kind::preempt;
  return what;
}

void foreman::order(worker& one, message_kind what) {
  one.is_leaving = true;
  pull_back(one);
  tell_shepherd(one, what);
}

void foreman::tell_shepherd(const worker& one, message_kind what) {
  agent_.crew.for_each([&](const active_attempt& process) {
    return process.serves.get() == &one ? std::optional(what) : std::nullopt;
  });
}

void foreman::pull_back(worker& one) {
  if (auto rest = one.duty ? one.duty->pull_back() : std::nullopt)
    agent_.waiting.put_back(std::move(*rest));
}

void foreman::pull_back_all() {
  for (const auto& one : workers_) pull_back(*one);
}

// Returns when to look at it again.
foreman::time_point foreman::watch(worker& one, time_point now) {
  refresh(one);
  const auto& job = one.attempt.of->job;
  const auto age = now - one.attempt.started;
  if (!job.is_loop()) {
    harvest(one);
    // No task is to wait behind a long one.
    if (age > short_tick && one.duty->has_begun_current()) pull_back(one);
  }
  one.logs.publish(age > publish_after && one.duty->has_begun_current()
                       ? std::optional(one.attempt.key)
                       : std::nullopt);
  const bool is_lively = job.is_loop() || !one.logs.published() || one.duty->unstarted() > 0;
  const auto next = now + (is_lively ? short_tick : 1000ms);
  if (job.time_limit <= 0 || one.suspended_at || one.is_leaving || !one.duty->has_begun_current())
    return next;
  const auto left = std::chrono::duration<double>(job.time_limit) - (age - one.paused_for);
  if (left > 0s) return std::min(next, store::deadline_after(left));
  one.is_overdue = true;
  order(one, message_kind::cancel);
  return next;
}

void foreman::tick(time_point now) {
  tick_at_ = workers_.empty() && programs_.empty() ? time_point::max() : now + 1s;
  const bool loops_report = now >= loops_harvested_at_ + loop_report_interval;
  if (loops_report) loops_harvested_at_ = now;
  for (const auto& one : workers_) {
    // The task that it was frozen for had just ended.
    if (one->suspended_at && !one->is_for_one_task() && !(one->duty && one->duty->current())) {
      one->suspended_at.reset();
      tell_shepherd(*one, message_kind::resume);
    }
    if (one->duty && !one->is_for_one_task()) tick_at_ = std::min(tick_at_, watch(*one, now));
    if (one->is_on_loop() && !one->is_for_one_task() && loops_report) {
      harvest(*one);
      if (one->attempt.declared_in == active_attempt::undeclared) agent_.on_news(0);
    }
    if (one->aside_since) tick_at_ = std::min(tick_at_, now + short_tick);
    if (one->is_on_loop() || one->aside_since) weigh(*one, now);
  }
  dismiss_idle(now);
  ticked_at_ = now;
}

bool foreman::runs_suspect() const {
  return std::ranges::any_of(workers_, [](const auto& one) {
    return one->duty && one->attempt.suspect && !one->is_waiting;
  });
}

std::size_t foreman::resting() const {
  return static_cast<std::size_t>(
      std::ranges::count_if(workers_, [](const auto& one) { return !one->duty; }));
}

}  // namespace faust::agent
