#include <unistd.h>

#include "cli/attending.hpp"
#include "cli/commands/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/target.hpp"
#include "cli/terminal.hpp"

namespace faust::cli {
namespace {

using namespace std::chrono_literals;

json counts_json(store::client& store, const job::selection& tasks) {
  const auto jobs = job::by_job(tasks);
  const auto counts = job::count_each(store, jobs);
  json all = json::array();
  for (std::size_t n = 0; n < jobs.size(); ++n) all.push_back(job_json(jobs[n], counts[n]));
  return all.size() == 1 ? all[0] : all;
}

exit_code wait(const invocation& line) {
  const auto deadline = deadline_of(line);
  target chosen(line, target::fallback::unfinished_jobs);
  chosen.start_agent();
  const auto result = line.has("--quiet") || chosen.tasks.empty()
                          ? attend(chosen.store, chosen.tasks, deadline, 5s, [] {})
                          : show_progress(chosen.store, chosen.tasks, deadline, STDERR_FILENO, 5s);
  if (line.has("--json")) print_json(counts_json(chosen.store, chosen.tasks));
  return conclude(chosen.store, chosen.tasks, result);
}

exit_code watch(const invocation& line) {
  const auto deadline = deadline_of(line);
  target chosen(line, target::fallback::unfinished_jobs);
  chosen.start_agent();
  if (!line.has("--json"))
    return conclude(chosen.store, chosen.tasks,
                    show_progress(chosen.store, chosen.tasks, deadline, STDOUT_FILENO, 1s));
  json shown;
  const auto update = [&] {
    const auto now = counts_json(chosen.store, chosen.tasks);
    if (now != std::exchange(shown, now)) print_json(now);
    flush_output();
  };
  update();
  return conclude(chosen.store, chosen.tasks,
                  attend(chosen.store, chosen.tasks, deadline, 1s, update));
}

}  // namespace

command wait_command() {
  return {"wait",
          "Wait until jobs have ended; with no SEL, all that have not",
          "[OPTIONS] [SEL...]",
          command::operand_kind::words,
          {timeout_option, {"-q,--quiet", "", "Show no progress"}, app_option, json_option},
          "  faust wait 12 && echo all done\n  faust wait --app mosaic --timeout 1h",
          wait};
}

command watch_command() {
  return {"watch",
          "Like wait, with each change of progress on standard output",
          "[OPTIONS] [SEL...]",
          command::operand_kind::words,
          {timeout_option, app_option, {"--json", "", "Write a line of JSON for each change"}},
          "  faust watch sweep\n  faust watch sweep --json | jq .counts",
          watch};
}

}  // namespace faust::cli
