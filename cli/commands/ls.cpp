#include <climits>

#include "cli/commands/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/target.hpp"
#include "cli/terminal.hpp"
#include "cli/wording.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"
#include "framework/job/attributes.hpp"

namespace faust::cli {
namespace {

constexpr int usual_limit = 50;

using table = std::vector<std::vector<std::string>>;

void list_tasks(const invocation& line, std::optional<job::state> wanted) {
  target chosen(line, target::fallback::last_job);
  const auto filter =
      wanted > job::state::done ? store::task_filter::unsuccessful : store::task_filter::all;
  json all = json::array();
  table rows{{"TASK", "STATE", "ATTEMPTS", "HOST", "TIME", "MEMORY", "PARAMETERS", "CAUSE"}};
  for_each_task(chosen.store, chosen.tasks, filter,
                [&](const auto& row, const auto& task, const auto& parameters) {
                  if (wanted && job::state_named(task.state) != wanted) return;
                  if (line.has("--json")) return all.push_back(task_json(row, task, parameters));
                  rows.push_back(
                      {job::task_id(row, task.at), task.state, std::to_string(task.attempts),
                       task.host, task.wall ? formats::format_duration(*task.wall) : "",
                       task.peak_memory ? formats::format_size(*task.peak_memory) : "",
                       formats::printable(node_name_of(row) + formats::joined(parameters, " "), 40),
                       task.state == "done" ? "" : cause_text(row, task)});
                });
  line.has("--json") ? print_json(all) : print_table(rows);
}

std::vector<std::string> row_for(const job::selection& tasks, const job::counts& counts) {
  const auto& row = *tasks.front().row;
  return {selector_of(tasks),
          formats::printable(row.name, 30),
          formats::printable(row.application, 30),
          job::to_string(job::summary_of(counts)),
          job::size_of(tasks) == 1 && !row.is_overseer() ? "1" : counts_text(counts),
          local_time(row.submitted_at),
          command_of(row, 60)};
}

exit_code ls(const invocation& line) {
  const auto wanted =
      line.parsed("--state", [](const std::string& name) { return job::state_named(name); });
  if (line.has("--tasks")) {
    list_tasks(line, wanted);
    return exit_code::success;
  }
  const bool unlimited = line.has("--all") || line.has("--json") || !line.operands.empty();
  const auto limit = static_cast<std::size_t>(
      line.integer("--limit", 1, INT_MAX - 1).value_or(unlimited ? INT_MAX - 1 : usual_limit));
  const auto application = line.value("--app");
  if (application) job::check_name("an application's name", *application);

  store::client store(store::location::from_environment());
  const auto newest = wanted ? std::nullopt : std::optional(static_cast<int>(limit) + 1);
  const auto jobs = job::by_job(
      line.operands.empty()
          ? job::select_whole(store::find_jobs(store, {application, {}, {}, newest, true}))
          : job::select(store, application, line.operands));
  const auto counts = job::count_each(store, jobs);
  std::vector<std::size_t> shown;
  for (std::size_t n = 0; n < jobs.size(); ++n) {
    if (!wanted || counts[n].contains(*wanted)) shown.push_back(n);
  }
  const bool more = shown.size() > limit;
  if (more) shown.erase(shown.begin(), shown.end() - static_cast<std::ptrdiff_t>(limit));

  json all = json::array();
  table rows{{"ID", "NAME", "APP", "STATE", "TASKS", "SUBMITTED", "COMMAND"}};
  for (const auto n : shown)
    line.has("--json") ? all.push_back(job_json(jobs[n], counts[n]))
                       : rows.push_back(row_for(jobs[n], counts[n]));
  line.has("--json") ? print_json(all) : print_table(rows);
  if (more && !line.has("--limit")) tell("these are the newest; --all lists the rest too");
  return exit_code::success;
}

}  // namespace

command ls_command() {
  return {"ls",
          "List jobs, or their tasks",
          "[OPTIONS] [SEL...]",
          command::operand_kind::words,
          {{"--state", "STATE", "Only those with a task in this state"},
           {"--tasks", "", "A line for each task"},
           {"-n,--limit", "N", "Only the newest N jobs [50; all with --json]"},
           {"-a,--all", "", "All jobs"},
           app_option,
           json_option},
          "  faust ls\n  faust ls --state running\n  faust ls --tasks --state failed 12",
          ls};
}

}  // namespace faust::cli
