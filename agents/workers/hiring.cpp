#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <algorithm>
#include <thread>

#include "advert/pooler.hpp"
#include "agents/execute/program.hpp"
#include "agents/workers/foreman.hpp"
#include "agents/workers/programs.hpp"
#include "framework/data/safe_folder.hpp"
#include "framework/deploy/tunnel/tunnel.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::agent {
namespace {

using namespace std::chrono_literals;
using store::cause;

constexpr auto program_kept_for = 10min;
// Calls within calls need more workers than cores, and need them again at once.
constexpr int most_idle_beyond_cores = 64;

std::string kind_of(const backlog::entry& tasks, const active_attempt& attempt) {
  const auto& job = attempt.of->job;
  if (needs_own_process(job, *tasks.added)) return "";
  return to_bytes(std::tuple(job.program, job.environment, job.added_environment, job.machine,
                             job.working_folder(), job.folder_mark, job.setup, job.input_listing,
                             job.umask, attempt.of->needs.cores, attempt.of->needs.memory,
                             attempt.gpus));
}

// What it holds on to while idle is not counted, so it goes soon if that may be scarce.
store::clock::duration patience_of(const worker& one) {
  const auto& needs = one.attempt.of->needs;
  return needs.memory > 0 || needs.gpus > 0 || !needs.resources.empty() ? 1s : 30s;
}

}  // namespace

void foreman::open_store() {
  if (!agent_.place.store_uri.empty()) return;
  const auto& home = agent_.place.agent_folder;
  for (const auto* left : {"workers", "programs"}) data::remove_tree(home / left);
  const auto folder = home / "workers" / "store";
  std::thread(store::serve_pooled, deploy::listen_as_store(folder), agent_.where.uri(), [](int) {
    return std::shared_ptr<ssl_st>();
  }).detach();
  agent_.place.store_uri = store::socket_uri(folder);
}

void foreman::keep_program(std::int64_t program) {
  programs_[program] = store::clock::now();
  tick_at_ = std::min(tick_at_, store::clock::now() + 1s);
}

foreman::place foreman::worker_for(const backlog::entry& tasks, active_attempt& attempt) {
  auto kind = kind_of(tasks, attempt);
  const auto idle = std::ranges::find_if(
      workers_, [&](const auto& one) { return one->is_idle() && one->kind == kind; });
  return idle != workers_.end() && !kind.empty() ? *idle : hire(tasks, attempt, std::move(kind));
}

foreman::place foreman::hire(const backlog::entry& tasks, active_attempt& attempt,
                             std::string kind) {
  open_store();
  const auto& home = agent_.place.agent_folder;
  const auto program = attempt.of->job.program;
  const auto folder = home / "workers" / std::to_string(++hired_);
  auto [work, files, settings, scratch] =
      prepare(attempt.of, attempt.key, agent_.place, *tasks.inherited, *tasks.added);
  store::make_private_folder(folder);
  const store::descriptor memory(::memfd_create("faust-board", MFD_CLOEXEC));
  auto [ours, theirs] = store::socket_pair();
  auto one = std::make_shared<worker>(
      worker{std::move(kind), program, folder, function::worker_channel(std::move(ours)),
             function::map_board(memory), task_logs(folder, agent_.place.log_folder)});
  one->board->power = 1;
  one->link.send(function::word::welcome,
                 to_bytes(function::welcome{agent_.place.host, folder, agent_.place.store_uri,
                                            !one->is_for_one_task()}),
                 memory.get());

  work.worker_socket = std::make_shared<store::descriptor>(std::move(theirs));
  work.environment +=
      fmt::format("{}={}{}", function::worker_variable, function::protocol_version, '\0');
  if (one->is_for_one_task()) {
    attempt.files = files;
  } else {
    work.time_limit = 0;
    work.output_spill = folder / "first.out";
    work.error_spill = folder / "first.err";
  }
  auto process = attempt;
  process.files = std::move(files);
  process.serves = one;
  agent_.crew.start(std::move(process), std::move(work));
  programs_[program] = store::clock::now();
  workers_.push_front(one);
  listen(one);
  return one;
}

// The end of the task that it was at.
store::ended_attempt foreman::judge_exit(worker& one, completion done) {
  auto& result = done.result;
  const bool has_started = one.has_worked || one.duty->has_begun_current();
  if (one.is_overdue) {
    result.why = cause::time_limit;
    result.message =
        "ran past its time limit of " + formats::format_duration(one.attempt.of->job.time_limit);
  } else if (one.aside_since && result.why == cause::canceled) {
    result.why = cause::preempted;
    result.message = "its worker had lost its power";
  } else if (result.why == cause::success || result.why == cause::exit_code) {
    result.why = cause::exit_code;
    result.message =
        fmt::format("its program exited with code {} before {}", result.exit_code.value_or(0),
                    has_started ? "the function returned" : "faust::init()");
  }
  auto ending = one.duty->end_current(std::move(result), store::clock::now());
  if (has_started && !one.is_for_one_task()) {
    one.logs.finish(ending);
    return ending;
  }
  ending.out = std::move(done.out);
  ending.err = std::move(done.err);
  if (!one.is_for_one_task()) {
    for (auto* stream : {&ending.out, &ending.err}) stream->file = "", stream->file_size = 0;
  }
  return ending;
}

void foreman::hear_exit(const active_attempt& process, completion done) {
  const auto one = process.serves;
  agent_.loop.forget(one->link.fd());
  one->link.fill(false);
  while (const auto said = one->link.take()) hear(one, *said);
  if (one->duty && one->is_for_one_task()) {
    auto rows = one->duty->harvest();
    const bool has_thrown = one->last && done.result.why == cause::exit_code;
    auto ending = has_thrown || (!rows.empty() && done.result.why == cause::success)
                      ? store::ended_attempt{one->attempt.key, one->attempt.started, done.result,
                                             std::move(done.out), std::move(done.err)}
                      : judge_exit(*one, std::move(done));
    ending.key = one->attempt.key;
    if (has_thrown) {
      ending.result.why = one->last->why;
      ending.result.message = one->last->message;
      ending.values = store::returned_values::of_one(one->last->cell, false);
    } else if (ending.result.why == cause::success) {
      ending.values = std::move(rows[0].values);
    }
    if (process.files) {
      ending.made = std::move(process.files->made);
      ending.producers_to_rerun = process.files->producers_to_rerun;
    }
    report(*one, std::move(ending));
    end_shift(*one, 1);
  } else if (one->duty) {
    harvest(*one);
    const bool was_stopped =
        done.result.why == cause::canceled || done.result.why == cause::preempted;
    const bool has_task =
        one->duty->rest(0) && (one->duty->has_begun_current() || !one->has_worked || was_stopped);
    if (has_task && !(one->is_duplicated && was_stopped))
      report(*one, judge_exit(*one, std::move(done)));
    end_shift(*one, has_task ? 1 : 0);
  }
  release_room(*one);
  programs_[one->program] = store::clock::now();
  workers_.remove(one);
  data::remove_tree(one->folder);
  agent_.on_news(0);
}

// It leaves when it reads the end of its socket.
void foreman::dismiss(worker& one) {
  one.is_leaving = true;
  ::shutdown(one.link.fd(), SHUT_WR);
}

void foreman::dismiss_idle(time_point now) {
  int kept = 0;
  const auto is_old = [&](const auto& program) { return now >= program.second + program_kept_for; };
  if (std::ranges::any_of(programs_, is_old)) {
    agent_.crew.for_each([&](const active_attempt& attempt) {
      if (attempt.of->job.program != 0) programs_[attempt.of->job.program] = now;
      return std::nullopt;
    });
  }
  for (const auto& one : workers_) {
    if (one->is_idle() && (is_closing_ || now > one->idle_since + patience_of(*one) ||
                           ++kept > agent_.room.total().cores + most_idle_beyond_cores))
      dismiss(*one);
    // One that has been stopped reads nothing.
    if (!one->duty && one->is_leaving && now > one->idle_since + (is_closing_ ? 1s : 60s))
      order(*one, message_kind::cancel);
  }
  std::erase_if(programs_, [&](const auto& program) {
    if (!is_old(program)) return false;
    data::remove_tree(agent_.place.folder_of_program(program.first));
    return true;
  });
}

void foreman::close() {
  is_closing_ = true;
  for (const auto& one : workers_) {
    if (one->duty) continue;
    one->idle_since = store::clock::now();
    dismiss(*one);
  }
}

}  // namespace faust::agent
