#pragma once

#include <nlohmann/json_fwd.hpp>

#include "cli/command.hpp"
#include "framework/scheduler/planner.hpp"

// How a plan is put to people, wherever its tasks come from.
namespace faust::cli {

struct plan_report {
  scheduler::problem asked;
  scheduler::plan made;
  std::vector<std::string> ids;    // by task
  std::vector<std::string> kinds;  // by task, for the chart's colours; may be empty
  std::vector<bool> shown;         // empty for all; the others appear in no list or figure
  std::vector<std::string> notes;  // printable
  std::string title = {};
  std::optional<std::int64_t> moved_bytes = {};  // if it is known better than the edges tell

  [[nodiscard]] bool shows(int task) const { return shown.empty() || shown[task]; }
};

/// Long lists are cut, unless `whole`.
void print_plan_table(const plan_report& report, bool whole);
/// A task with no host has null for its host and times.
nlohmann::ordered_json plan_json(const plan_report& report);
/// A Gantt chart.
std::string plan_svg(const plan_report& report);

/// Tells the notes, and writes what --json, --svg and --all ask for.
void present(const plan_report& report, const invocation& line);

}  // namespace faust::cli
