#include <fmt/core.h>

#include "advert/files.hpp"
#include "cli/call_tree.hpp"
#include "cli/commands/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/reasons.hpp"
#include "cli/target.hpp"
#include "cli/terminal.hpp"
#include "cli/wording.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::cli {
namespace {

using formats::format_duration;
using formats::printable;

json attempt_json(const store::attempt_record& attempt) {
  const auto& result = attempt.result;
  return {{"attempt", attempt.number},
          {"host", attempt.host},
          {"cause", store::name_of(result.why)},
          {"exit_code", or_null(result.exit_code)},
          {"stale", attempt.stale},
          {"started_at", universal_time(attempt.started_at)},
          {"wall_s", result.wall},
          {"cpu_s", result.cpu},
          {"peak_memory", result.peak_memory}};
}

json as_json(store::client& store, const job::selection& tasks) {
  json shown = job_json(tasks, job::count(store, tasks));
  if (tasks.front().row->function) shown["children"] = tree_json(store, tasks);
  if (auto result = result_of(store, tasks)) shown["result"] = std::move(*result);
  if (job::size_of(tasks) > 1 || tasks.size() > 1) return shown;
  for_each_task(store, tasks, store::task_filter::all,
                [&](const auto& row, const auto& task, const auto& parameters) {
                  shown.update(task_json(row, task, parameters));
                  shown["counts"] = {{task.state, 1}};
                  shown["history"] = json::array();
                  for (const auto& attempt : store::read_attempts(store, row.id, task.at))
                    shown["history"].push_back(attempt_json(attempt));
                });
  return shown;
}

std::string attempt_text(const store::attempt_record& attempt) {
  const auto& result = attempt.result;
  const auto usage =
      result.why == store::cause::lost
          ? ""
          : fmt::format(" for {}, {} of CPU, {} at peak", format_duration(result.wall),
                        format_duration(result.cpu), formats::format_size(result.peak_memory));
  return fmt::format("{}; on {} from {}{}{}",
                     cause_text(result.why, result.exit_code, result.message, std::nullopt),
                     attempt.host, local_time(attempt.started_at), usage,
                     attempt.stale ? "; too late to count" : "");
}

void add_task(store::client& store, const store::job_record& row, const store::task_record& task,
              const std::vector<std::string>& parameters, const auto& add) {
  constexpr std::size_t most_listed = 20;
  for (std::size_t n = 0; n < parameters.size(); ++n)
    add("{" + printable(row.columns[n], 30) + "}", printable(parameters[n], 200));
  if (const auto saved = store::read_checkpoint(store, row.id, task.at))
    add("saved", format_duration(saved->age) + " ago");
  const auto attempts = store::read_attempts(store, row.id, task.at);
  for (auto n = attempts.size() - std::min(attempts.size(), most_listed); n < attempts.size();
       ++n) {
    add(fmt::format("attempt {}", attempts[n].number), attempt_text(attempts[n]));
  }
  if (task.state == "running")
    add(fmt::format("attempt {}", task.attempts),
        fmt::format("on {} for {} so far", task.host, format_duration(task.wall.value_or(0))));
  add("stderr ends", last_line_of(task.stderr_end));
}

void print_job(store::client& store, const job::selection& tasks) {
  const auto& row = *tasks.front().row;
  const auto counts = job::count(store, tasks);
  std::vector<std::vector<std::string>> lines;
  const auto add = [&](const std::string& label, const std::string& value, bool wanted = true) {
    if (wanted && !value.empty()) lines.push_back({label, value});
  };
  add("job", selector_of(tasks));
  add("name", row.name);
  add("app", row.application);
  add("key", row.key);
  add("state", job::to_string(job::summary_of(counts)));
  for (const auto& why : reasons_for(store, tasks)) {
    if (job::size_of(tasks) == 1) add("reason", why.text, why.state != "done");
    if (job::size_of(tasks) > 1)
      add("tasks",
          fmt::format("{} {}{}", why.tasks, why.state, why.state == "done" ? "" : ": " + why.text));
  }
  add(row.function ? "function" : "command",
      command_of(row, 2000) +
          (tasks.back().row->command == row.command ? "" : "  (the first member's)"));
  if (const auto result = result_of(store, tasks))
    add("result", printable(result->dump(-1, ' ', false, json::error_handler_t::replace), 200));
  if (row.is_loop()) {
    add("loop", fmt::format("from {} up to {}, {} a task", row.first_index, row.function->end_index,
                            row.index_step));
  }
  add("scheme", row.scheme);
  add("started by", row.caller);
  add("setup", printable(row.setup));
  add("folder", printable(row.working_folder()));
  add("output", printable(row.output));
  add("needs", needs_text(row.needs), row.needs.cores > 0);
  add("only on", formats::joined(row.hosts, ", "), !row.is_step());
  add("requires", printable(row.requirements, 300));
  add("rank", printable(row.preference, 300));
  add("gang",
      fmt::format("of {}{}, {}, with a ratio of {:g}", row.gang_size,
                  row.is_mpi ? " MPI ranks" : "",
                  row.comm_pattern.empty() ? "regular" : row.comm_pattern, row.comm_ratio),
      row.gang_size > 0);
  add("in", printable(formats::joined(row.inputs, ", "), 300));
  add("out", printable(formats::joined(row.outputs, ", "), 300));
  add("checkpoint",
      printable(formats::joined(row.checkpoints, ", "), 300) +
          (row.checkpoint_every > 0 ? ", every " + format_duration(row.checkpoint_every) : ""));
  add("estimate", format_duration(row.walltime), row.walltime > 0);
  add("time limit", format_duration(row.time_limit), row.time_limit > 0);
  add("priority", std::to_string(row.priority), row.priority != 0);
  add("nice", "yes", row.is_nice);
  add("retries", std::to_string(row.retries), row.retries > 0);
  add("retry delay", format_duration(row.retry_delay), row.retry_delay > 0);
  add("cancel with", row.cancellation);
  std::vector<std::string> parents;
  for (const auto& parent : store::read_parents(store, row.id))
    parents.push_back(fmt::format("{}{}",
                                  parent.node.empty() ? std::to_string(parent.leader) : parent.node,
                                  parent.kind == "done" ? "" : " (" + parent.kind + ")"));
  add("after", printable(formats::joined(parents, ", "), 200), !row.is_overseer());
  add("submitted", local_time(row.submitted_at));
  add("elapsed", format_duration(row.elapsed), tasks.size() == 1 && tasks[0].is_whole());

  if (job::size_of(tasks) == 1 && !tasks.back().row->is_overseer()) {
    for_each_task(store, tasks, store::task_filter::all,
                  [&](const auto& own, const auto& task, const auto& parameters) {
                    add_task(store, own, task, parameters, add);
                  });
  }
  print_table(lines);
  if (const auto tree = tree_lines(store, tasks); !tree.empty()) {
    print("\n");
    print_table(tree);
  }
}

exit_code show(const invocation& line) {
  target chosen(line, target::fallback::last_job);
  const auto jobs = job::by_job(chosen.tasks);
  json all = json::array();
  for (const auto& tasks : jobs) {
    if (line.has("--json")) {
      all.push_back(as_json(chosen.store, tasks));
    } else {
      if (&tasks != jobs.data()) print("\n");
      print_job(chosen.store, tasks);
    }
  }
  if (line.has("--json")) print_json(all.size() == 1 ? all[0] : all);
  return exit_code::success;
}

}  // namespace

command show_command() {
  return {"show",
          "Show a job or a task in full",
          "[OPTIONS] [SEL...]",
          command::operand_kind::words,
          {app_option, json_option},
          "  faust show 12\n  faust show 12.5 --json",
          show};
}

}  // namespace faust::cli
