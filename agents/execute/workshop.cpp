#include "agents/execute/workshop.hpp"

#include <fmt/core.h>

#include <thread>

#include "agents/execute/checkpoints.hpp"
#include "agents/execute/program.hpp"
#include "agents/execute/task_files.hpp"
#include "agents/log.hpp"
#include "framework/data/safe_folder.hpp"

namespace faust::agent {

using store::cause;

workshop::workshop(event_loop& loop, const nursery& source, std::shared_ptr<depot> files,
                   crew::completion_handler on_completion, checkpoint_handler on_checkpoint)
    : files_(std::move(files)),
      on_completion_(std::move(on_completion)),
      on_checkpoint_(std::move(on_checkpoint)),
      mailbox_(loop),
      crew_(loop, source, [this](const active_attempt& attempt, completion done) {
        hear(attempt, std::move(done));
      }) {}

void workshop::start(active_attempt attempt, assignment work) {
  if (attempt.files && attempt.files->brings)
    return begin(bring_inputs,
                 {std::move(attempt), store::clock::now(), std::move(work), {}, false});
  run(std::move(attempt), std::move(work), false);
}

void workshop::run(active_attempt attempt, assignment work, bool suspended) {
  if (attempt.files) {
    attempt.files->started = std::time(nullptr);
    attempt.files->is_running = true;
  }
  if (!attempt.serves) return crew_.start(std::move(attempt), std::move(work), suspended);
  // Callers that wait may be many, and use up the descriptors.
  try {
    crew_.start(attempt, std::move(work), suspended);
  } catch (const nursery::gone&) {
    throw;
  } catch (const std::exception& problem) {
    on_completion_(attempt, {failure(cause::launch_failed, problem.what()), {}, {}, false});
  }
}

void workshop::save(const std::shared_ptr<task_files>& task) {
  if (!task->is_running || std::exchange(task->is_being_saved, true)) return;
  saving_since_[++begun_] = store::clock::now();
  std::thread([this, task, number = begun_, files = files_, reply = mailbox_] {
    std::optional<store::made_files> saved;
    try {
      saved = save_running(*files, *task);
    } catch (const std::exception& problem) {
      log::warn(fmt::format("a checkpoint of job {} was not saved: {}", task->of->job.leader,
                            problem.what()));
    }
    reply.post([this, task, number, saved] {
      saving_since_.erase(number);
      task->is_being_saved = false;
      if (saved && task->is_running) on_checkpoint_({task->key, *saved});
    });
  }).detach();
}

void workshop::hear(const active_attempt& attempt, completion done) {
  const auto& task = attempt.files;
  const bool has_succeeded = done.result.why == cause::success;
  if (task) task->is_running = false;
  if (task && task->condor) {
    task->ending = done.result;
    return begin(empty_condor_sandbox,
                 {attempt, store::clock::now(), std::nullopt, std::move(done), false});
  }
  if (!task || (task->checkpoints.empty() && !(task->collects && has_succeeded)))
    return on_completion_(attempt, std::move(done));
  const stage only_tidy = [](depot&, task_files&) { return std::optional<store::outcome>(); };
  const stage collect = [](depot& files, task_files& ended) {
    auto problem = collect_outputs(files, ended);
    if (problem && !ended.checkpoints.empty()) keep_checkpoint(files, ended);
    return problem;
  };
  begin(!has_succeeded   ? keep_checkpoint
        : task->collects ? collect
                         : only_tidy,
        {attempt, store::clock::now(), std::nullopt, std::move(done), false});
}

void workshop::begin(stage work, bench at) {
  const auto task = at.attempt.files;
  std::thread([this, work, task, number = ++begun_, files = files_, reply = mailbox_] {
    const auto problem = work(*files, *task);
    const bool will_run = work == bring_inputs && !problem && !task->abandoned;
    if (!task->in_place && !will_run) data::remove_tree(task->folder);
    reply.post([this, number, problem, task, will_run] {
      if (will_run && task->abandoned && !task->in_place) data::remove_tree(task->folder);
      finish(number, problem);
    });
  }).detach();
  benches_.emplace(begun_, std::move(at));
}

void workshop::finish(std::uint64_t number, std::optional<store::outcome> problem) {
  auto found = benches_.extract(number);
  if (!found) return;
  auto& [attempt, since, work, done, suspended] = found.mapped();
  if (work && !problem && !attempt.files->abandoned)
    return run(std::move(attempt), std::move(*work), suspended);
  // The thread that was bringing its inputs may be at work yet.
  if (work && attempt.files->abandoned) attempt.files = nullptr;
  if (problem && done.result.why == cause::success) {
    done.result.why = problem->why;
    done.result.message = std::move(problem->message);
  } else if (problem && !work) {
    done.result.message += (done.result.message.empty() ? "" : "; ") + problem->message;
  }
  if (!work && attempt.files->last_checkpoint)
    on_checkpoint_({attempt.key, std::move(*attempt.files->last_checkpoint)});
  on_completion_(attempt, std::move(done));
}

void workshop::for_each(const std::function<std::optional<message_kind>(active_attempt&)>& visit) {
  crew_.for_each(visit);
  for (auto& [number, at] : benches_) {
    const auto order = visit(at.attempt);
    if (order == message_kind::suspend || order == message_kind::resume)
      at.suspended = order == message_kind::suspend;
    const bool is_too_late = order == message_kind::warn && at.work;
    if (order != message_kind::cancel && order != message_kind::preempt && !is_too_late) continue;
    // A transfer may take long to notice, so it is not waited for.
    if (at.attempt.files->abandoned.exchange(true) || !at.work) continue;
    at.done.result.why = order == message_kind::cancel ? cause::canceled : cause::preempted;
    mailbox_.post([this, which = number] { finish(which, std::nullopt); });
  }
}

store::clock::time_point workshop::busy_since(store::clock::time_point now) const {
  return std::min(benches_.empty() ? now : benches_.begin()->second.since,
                  saving_since_.empty() ? now : saving_since_.begin()->second);
}

}  // namespace faust::agent
