#include "agents/execute/workshop.hpp"

#include <thread>

#include "agents/execute/program.hpp"
#include "agents/execute/task_files.hpp"
#include "framework/data/safe_folder.hpp"

namespace faust::agent {

using store::cause;

workshop::workshop(event_loop& loop, const nursery& source, std::shared_ptr<depot> files,
                   crew::completion_handler on_completion)
    : files_(std::move(files)),
      on_completion_(std::move(on_completion)),
      mailbox_(loop),
      crew_(loop, source, [this](const active_attempt& attempt, completion done) {
        hear(attempt, std::move(done));
      }) {}

void workshop::start(active_attempt attempt, assignment work) {
  if (attempt.files && attempt.files->brings)
    return begin(bring_inputs,
                 {std::move(attempt), store::clock::now(), std::move(work), {}, false});
  if (attempt.files) attempt.files->started = std::time(nullptr);
  crew_.start(std::move(attempt), std::move(work));
}

void workshop::hear(const active_attempt& attempt, completion done) {
  if (attempt.files && attempt.files->collects && done.result.why == cause::success)
    return begin(collect_outputs,
                 {attempt, store::clock::now(), std::nullopt, std::move(done), false});
  on_completion_(attempt, std::move(done));
}

void workshop::begin(stage work, bench at) {
  const auto task = at.attempt.files;
  benches_.emplace(++begun_, std::move(at));
  std::thread([this, work, task, number = begun_, files = files_, reply = mailbox_] {
    const auto problem = work(*files, *task);
    const bool will_run = work == bring_inputs && !problem && !task->abandoned;
    if (!task->in_place && !will_run) data::remove_tree(task->folder);
    reply.post([this, number, problem, task, will_run] {
      if (will_run && task->abandoned && !task->in_place) data::remove_tree(task->folder);
      finish(number, problem);
    });
  }).detach();
}

void workshop::finish(std::uint64_t number, std::optional<store::outcome> problem) {
  auto found = benches_.extract(number);
  if (!found) return;
  auto& [attempt, since, work, done, suspended] = found.mapped();
  if (work && !problem && !attempt.files->abandoned) {
    attempt.files->started = std::time(nullptr);
    crew_.start(std::move(attempt), std::move(*work), suspended);
    return;
  }
  // The thread that was bringing its inputs may be at work yet.
  if (work && attempt.files->abandoned) attempt.files = nullptr;
  if (problem && done.result.why == cause::success) {
    done.result.why = problem->why;
    done.result.message = std::move(problem->message);
  }
  on_completion_(attempt, std::move(done));
}

void workshop::for_each(const std::function<std::optional<message_kind>(active_attempt&)>& visit) {
  crew_.for_each(visit);
  for (auto& [number, at] : benches_) {
    const auto order = visit(at.attempt);
    if (order == message_kind::suspend || order == message_kind::resume)
      at.suspended = order == message_kind::suspend;
    if (order != message_kind::cancel && order != message_kind::preempt) continue;
    // A transfer may take long to notice, so it is not waited for.
    if (at.attempt.files->abandoned.exchange(true) || !at.work) continue;
    at.done.result.why = order == message_kind::cancel ? cause::canceled : cause::preempted;
    mailbox_.post([this, which = number] { finish(which, std::nullopt); });
  }
}

store::clock::time_point workshop::busy_since(store::clock::time_point now) const {
  return benches_.empty() ? now : benches_.begin()->second.since;
}

}  // namespace faust::agent
