#include "cli/attending.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <utility>

#include "advert/pools.hpp"
#include "cli/progress_line.hpp"
#include "cli/reasons.hpp"
#include "cli/terminal.hpp"
#include "cli/wording.hpp"

namespace faust::cli {
namespace {

using namespace std::chrono_literals;
using store::clock;

std::string selectors_of(const job::selection& tasks) {
  constexpr std::size_t most = 8;
  const auto jobs = job::by_job(tasks);
  std::string words;
  for (std::size_t n = 0; n < std::min(jobs.size(), most); ++n)
    words += (n == 0 ? "" : " ") + selector_of(jobs[n]);
  return jobs.size() > most ? words + " …" : words;
}

void tell_of_nodes(store::client& store, const job::selection& tasks) {
  for (const auto& why : reasons_for(store, tasks)) {
    if (why.state == "failed") tell(why.text);
  }
  tell(fmt::format("`faust retry {}`, or the same command again, goes on from here",
                   tasks[0].row->leader));
}

}  // namespace

clock::time_point deadline_of(const invocation& line) {
  const auto timeout = line.duration("--timeout");
  return store::deadline_after(timeout ? std::optional(std::chrono::duration<double>(*timeout))
                                       : std::nullopt);
}

std::optional<job::state> attend(store::client& store, const job::selection& tasks,
                                 clock::time_point deadline, std::chrono::milliseconds slice,
                                 const std::function<void()>& between) {
  on_interrupt_say(fmt::format(
      "detached, and the work goes on; `faust wait {0}` waits for it, `faust cancel {0}` ends it",
      selectors_of(tasks)));
  job::waiter waiting(store, tasks);
  auto check_at = clock::now() + 1s;
  std::set<std::string> told;
  for (bool away = false;;) {
    try {
      const auto result = waiting.until(std::min(deadline, clock::now() + slice));
      if (std::exchange(away, false)) tell("the store is back");
      between();
      if (result || clock::now() >= deadline) return result;
      if (clock::now() >= check_at) {
        // A pool may pause, or spend its budget, at any time.
        check_at = store::read_pools(store).empty() ? clock::time_point::max() : clock::now() + 10s;
        warn_if_stuck(store, tasks, told);
      }
    } catch (const store::store_closed&) {
      throw;
    } catch (const store_unreachable& problem) {
      if (clock::now() >= deadline) throw;
      if (!std::exchange(away, true)) tell(std::string(problem.what()) + "; still waiting");
    }
  }
}

std::optional<job::state> show_progress(store::client& store, const job::selection& tasks,
                                        clock::time_point deadline, int fd,
                                        std::chrono::milliseconds every) {
  const auto write = [fd](const std::string& text) {
    (fd == STDOUT_FILENO ? print : print_error)(text);
    flush_output();
  };
  const auto began = clock::now();
  const bool on_terminal = terminal_width(fd) > 0;
  progress_line progress(tasks.empty() ? 0 : tasks.front().row->walltime);
  job::counts shown;
  const auto update = [&] {
    const auto counts = job::count(store, tasks);
    progress.observe(counts, std::chrono::duration<double>(clock::now() - began).count());
    // The cursor is left at the line's start, so that a message can write over the bar.
    if (on_terminal) write(progress.drawn(terminal_width(fd)) + "\x1b[K\r");
    if (!on_terminal && counts != shown) write(progress.plain() + "\n");
    shown = counts;
  };
  if (on_terminal || fd == STDOUT_FILENO) update();
  const auto result =
      attend(store, tasks, deadline,
             std::max(on_terminal ? 250ms : every, std::ssize(tasks) / 20 * 1ms), update);
  if (on_terminal) write("\n");
  return result;
}

std::optional<job::state> follow(store::client& store, const job::selected& task,
                                 clock::time_point deadline,
                                 const std::vector<followed_stream>& streams) {
  std::vector<std::pair<store::attempt_key, std::int64_t>> reached(streams.size());
  return attend(store, {task}, deadline, 200ms, [&] {
    for (std::size_t n = 0; n < streams.size(); ++n) {
      for (const auto& stream :
           store::read_streams(store, task.range(), 1, streams[n].errors, std::nullopt)) {
        if (stream.attempt != reached[n].first) reached[n] = {stream.attempt, 0};
        if (const auto missing =
                job::copy_stream(store, stream, reached[n].second, streams[n].sink))
          tell(*missing);
      }
    }
    flush_output();
  });
}

exit_code conclude(store::client& store, const job::selection& tasks,
                   std::optional<job::state> result) {
  if (result == job::state::done) return exit_code::success;
  const auto selectors = selectors_of(tasks);
  if (!result) {
    tell(fmt::format("timed out, and the work goes on; `faust why {}` says what it waits for",
                     selectors));
    return exit_code::timed_out;
  }
  const bool has_one_voice =
      job::size_of(tasks) == 1 || (tasks[0].row->is_overseer() && job::by_job(tasks).size() == 1);
  const auto only = has_one_voice
                        ? store::read_tasks(store, tasks[0].range(), 1, store::task_filter::all)
                        : std::vector<store::task_record>{};
  if (only.empty()) {
    tell(fmt::format("{}; `faust failures {}` groups them by cause",
                     counts_text(job::count(store, tasks)), selectors));
  } else {
    tell(
        fmt::format("job {} {}: {}", selectors, only[0].state, cause_text(*tasks[0].row, only[0])));
    if (tasks.back().row->role != store::job_role::none && tasks.size() > 1)
      tell_of_nodes(store, tasks);
  }
  return exit_code::unsuccessful;
}

}  // namespace faust::cli
