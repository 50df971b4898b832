#include "cli/plan_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <faust/error.hpp>
#include <fstream>

#include "cli/json_output.hpp"
#include "cli/plan_figures.hpp"
#include "cli/terminal.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::cli {
namespace {

using formats::counted;
using formats::printable;
using row = std::vector<std::string>;

constexpr std::size_t most_listed = 50;
constexpr std::size_t most_on_the_path = 20;

/// A list of more than `most` keeps its two ends.
void print_list(row heading, std::size_t count, std::size_t most, std::string_view noun,
                const std::function<row(std::size_t)>& row_at) {
  const auto left_out = count > most ? count - most : 0;
  std::vector<row> rows{std::move(heading)};
  for (std::size_t n = 0; n < count; ++n) {
    if (left_out > 0 && n == most / 2) {
      rows.push_back({"…"});
      n += left_out;
    }
    rows.push_back(row_at(n));
  }
  print_line("");
  print_table(rows);
  if (left_out > 0) {
    print_line(fmt::format("{} not listed; --all lists every one",
                           counted(static_cast<long long>(left_out), noun)));
  }
}

void print_summary(const plan_report& report, const plan_figures& figures) {
  const auto [makespan, bound] = std::pair(figures.makespan, figures.lower_bound);
  auto finish = seconds_text(makespan, makespan);
  if (makespan >= 60) finish += " (" + formats::format_duration(makespan) + ")";
  auto least = seconds_text(bound, makespan);
  if (bound > 0)
    least += fmt::format(" (the plan is {:.1f}% longer)", 100 * (makespan / bound - 1));
  auto tasks =
      fmt::format("{} on {} with {}", figures.placed.size(),
                  counted(std::ssize(figures.hosts), "host"), counted(figures.cores, "core"));
  if (!figures.unplaced.empty())
    tasks += fmt::format(", and {} with no host", figures.unplaced.size());
  std::vector<row> rows{{"Finishes after", finish},
                        {"Lower bound", least},
                        {"Tasks", tasks},
                        {"Data moved", formats::format_size(figures.moved_bytes)},
                        {"Method", report.made.method}};
  if (!report.title.empty()) rows.insert(rows.begin(), {"Plan for", printable(report.title, 80)});
  print_table(rows);
}

void write_chart(const std::string& path, const std::string& chart) {
  std::ofstream file(path, std::ios::binary);
  file << chart;
  file.close();
  if (!file) {
    throw invalid_input(fmt::format("--svg: cannot write {}: {}", printable(path),
                                    std::generic_category().message(errno)));
  }
}

}  // namespace

void print_plan_table(const plan_report& report, bool whole) {
  const plan_figures figures(report);
  const auto& hosts = report.asked.machines.hosts;
  print_summary(report, figures);
  print_list({"HOST", "CORES", "SPEED", "TASKS", "BUSY"}, hosts.size(),
             whole ? SIZE_MAX : most_listed, "host", [&](std::size_t n) -> row {
               return {printable(hosts[n].name), std::to_string(hosts[n].has.cores),
                       fmt::format("{:.3g}", hosts[n].speed),
                       std::to_string(figures.hosts[n].tasks),
                       fmt::format("{:.0f}%", 100 * figures.hosts[n].busy_share)};
             });

  const auto print_tasks = [&](const char* heading, const std::vector<int>& tasks,
                               std::size_t most) {
    if (tasks.empty()) return;
    print_list({"START", "FINISH", "HOST", heading}, tasks.size(), whole ? SIZE_MAX : most, "task",
               [&](std::size_t n) -> row {
                 const auto& [host, start, finish] = report.made.slots[tasks[n]];
                 const auto id = printable(report.ids[tasks[n]], whole ? SIZE_MAX : 160);
                 if (host == scheduler::none) return {"-", "-", "-", id};
                 return {seconds_text(start, figures.makespan),
                         seconds_text(finish, figures.makespan), printable(hosts[host].name), id};
               });
  };
  print_tasks("CRITICAL PATH", figures.critical_path, most_on_the_path);
  auto all = figures.placed;
  all.insert(all.end(), figures.unplaced.begin(), figures.unplaced.end());
  print_tasks("TASK", all, most_listed);
}

json plan_json(const plan_report& report) {
  const plan_figures figures(report);
  const auto& machines = report.asked.machines;
  json tasks = json::array();
  for (int task = 0; task < std::ssize(report.made.slots); ++task) {
    if (!report.shows(task)) continue;
    const auto& [host, start, finish] = report.made.slots[task];
    const bool is_placed = host != scheduler::none;
    json& one = tasks.emplace_back();
    one["id"] = report.ids[task];
    one["host"] = is_placed ? json(machines.hosts[host].name) : json();
    one["start_s"] = is_placed ? json(start) : json();
    one["finish_s"] = is_placed ? json(finish) : json();
    one["cores"] = report.asked.tasks[task].needs.cores;
  }
  json hosts = json::array();
  for (std::size_t n = 0; n < machines.hosts.size(); ++n) {
    hosts.push_back({{"name", machines.hosts[n].name},
                     {"cores", machines.hosts[n].has.cores},
                     {"speed", machines.hosts[n].speed},
                     {"tasks", figures.hosts[n].tasks},
                     {"busy_share", figures.hosts[n].busy_share}});
  }
  json path = json::array();
  for (const int task : figures.critical_path) path.push_back(report.ids[task]);
  json all = {{"makespan_s", figures.makespan}, {"lower_bound_s", figures.lower_bound},
              {"method", report.made.method},   {"contention", machines.contended},
              {"cores", figures.cores},         {"moved_bytes", figures.moved_bytes},
              {"notes", report.notes}};
  all["hosts"] = std::move(hosts);
  all["critical_path"] = std::move(path);
  all["tasks"] = std::move(tasks);
  return all;
}

void present(const plan_report& report, const invocation& line) {
  const auto chart = line.value("--svg");
  if (chart == "-" && line.has("--json"))
    throw invalid_input(
        "--json and `--svg -` would both write to standard output; give --svg a file");
  for (const auto& note : report.notes) tell(note);
  if (chart == "-") return print(plan_svg(report));
  if (chart) write_chart(*chart, plan_svg(report));
  line.has("--json") ? print_json(plan_json(report)) : print_plan_table(report, line.has("--all"));
}

}  // namespace faust::cli
