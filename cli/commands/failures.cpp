#include <fmt/core.h>

#include <algorithm>

#include "cli/commands/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/target.hpp"
#include "cli/terminal.hpp"
#include "cli/wording.hpp"
#include "framework/formats/indices.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::cli {
namespace {

using store::cause;

constexpr std::size_t most_messages = 8;

struct memory_peaks {
  std::int64_t least;
  std::int64_t most;
};

struct failure_group {
  store::task_record example;
  std::string example_id;
  std::int64_t count = 0;
  bool mixed = false;
  std::map<store::job_id, std::vector<formats::index_run>> indices;
  bool is_array = false;
  std::string reason;
  std::vector<std::string> nodes = {};
  std::optional<memory_peaks> peaks = std::nullopt;
};

// Tasks that fail alike tend to differ in numbers and in quoted names.
std::string gist_of(const std::string& text) {
  std::string gist;
  char quote = 0;
  for (const char c : text) {
    const bool opens =
        quote == 0 && (c == '"' || (c == '\'' && (gist.empty() || gist.back() == ' ')));
    if (quote == 0 && !opens && std::isdigit(static_cast<unsigned char>(c)) == 0) gist += c;
    if (opens || c == quote) quote = opens ? c : '\0';
  }
  return gist;
}

std::vector<failure_group> group_failures(target& chosen) {
  std::map<std::string, std::map<std::string, failure_group>> by_cause;
  for_each_task(
      chosen.store, chosen.tasks, store::task_filter::unsuccessful,
      [&](const auto& row, const auto& task, const auto&) {
        const bool own_doing = task.why == cause::exit_code || task.why == cause::setup_failed;
        const int code = own_doing || task.why == cause::signal ? task.exit_code.value_or(0) : 0;
        auto& by_message = by_cause[fmt::format("{} {} {}", store::name_of(*task.why), code,
                                                task.failed_parent.value_or(0))];
        const auto gist = own_doing ? gist_of(last_line_of(task.stderr_end)) : "";
        const bool overflows = by_message.size() >= most_messages && !by_message.contains(gist);
        auto& group = by_message[overflows ? "\n" : gist];
        if (group.count++ == 0)
          group = {task,  job::task_id(row, task.at), 1, overflows, {},
                   false, cause_text(row, task)};
        group.is_array = group.is_array || row.is_array;
        if (const auto peak = task.peak_memory) {
          const auto so_far = group.peaks.value_or(memory_peaks{*peak, *peak});
          group.peaks = {std::min(so_far.least, *peak), std::max(so_far.most, *peak)};
        }
        if (const auto node = node_name_of(row); !node.empty()) group.nodes.push_back(node);
        formats::append_index(group.indices[row.leader], row.index_at(task.at));
      });
  std::vector<failure_group> groups;
  for (auto& [why, by_message] : by_cause) {
    for (auto& [gist, group] : by_message) groups.push_back(std::move(group));
  }
  std::stable_sort(groups.begin(), groups.end(),
                   [](const auto& a, const auto& b) { return a.count > b.count; });
  return groups;
}

std::vector<std::string> selectors_of(const failure_group& group) {
  std::vector<std::string> selectors;
  for (const auto& [id, runs] : group.indices) {
    selectors.push_back(group.is_array
                            ? fmt::format("{}.{}", id, formats::format_indices({runs, 1, 0}))
                            : std::to_string(id));
  }
  return selectors;
}

std::string advice_for(const failure_group& group) {
  const auto& task = group.example;
  if (task.failed_parent) return fmt::format("faust retry {}", *task.failed_parent);
  std::vector<std::string> jobs;
  for (const auto& [id, runs] : group.indices) jobs.push_back(std::to_string(id));
  const char* remedy = task.why == cause::out_of_memory  ? " --mem SIZE"
                       : task.why == cause::time_limit   ? " -t DURATION"
                       : task.why == cause::setup_failed ? " --setup CODE"
                                                         : "";
  return fmt::format("faust retry {} --cause {}{}",
                     formats::printable(formats::joined(jobs, " "), 60), store::name_of(*task.why),
                     remedy);
}

void print_group(const failure_group& group) {
  const auto& task = group.example;
  print_line(fmt::format("{} {}: {}{}", formats::counted(group.count, "task"), task.state,
                         group.reason, group.mixed ? ", with various other messages" : ""));
  if (const auto last = last_line_of(task.stderr_end); !last.empty()) {
    print_line(fmt::format("  stderr:  {}  (faust logs --stderr {})", last, group.example_id));
  }
  if (task.why == cause::out_of_memory && group.peaks) {
    const auto least = formats::format_size(group.peaks->least);
    const auto most = formats::format_size(group.peaks->most);
    print_line(fmt::format("  memory:  {}{} at peak; a task that was stopped may need more",
                           least == most ? "" : least + " to ", most));
  }
  print_line("  tasks:   " + formats::printable(formats::joined(selectors_of(group), " "), 100));
  if (!group.nodes.empty())
    print_line("  nodes:   " + formats::printable(formats::joined(group.nodes, " "), 100));
  print_line("  next:    " + advice_for(group));
}

exit_code failures(const invocation& line) {
  target chosen(line, target::fallback::last_job);
  const auto groups = group_failures(chosen);
  json all = json::array();
  for (const auto& group : groups) {
    const auto& task = group.example;
    all.push_back({{"cause", store::name_of(*task.why)},
                   {"tasks", group.count},
                   {"state", task.state},
                   {"exit_code", or_null(task.exit_code)},
                   {"reason", group.reason},
                   {"peak_memory", group.peaks ? json(group.peaks->most) : json()},
                   {"last_words", last_line_of(task.stderr_end)},
                   {"example", group.example_id},
                   {"selectors", selectors_of(group)}});
    if (!line.has("--json")) print_group(group);
  }
  if (line.has("--json")) print_json(all);
  if (!line.has("--json") && groups.empty()) print_line("no task has failed or been canceled");
  return exit_code::success;
}

}  // namespace

command failures_command() {
  return {"failures",
          "Group the failed and canceled tasks by cause",
          "[OPTIONS] [SEL...]",
          command::operand_kind::words,
          {app_option, json_option},
          "  faust failures sweep\n  faust retry sweep --cause out_of_memory --mem 8GB",
          failures};
}

}  // namespace faust::cli
