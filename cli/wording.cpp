#include "cli/wording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>

#include "framework/formats/indices.hpp"
#include "framework/formats/shell_words.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::cli {
namespace {

std::string formatted_time(double since_1970, tm* (*convert)(const time_t*, tm*),
                           const char* format) {
  const auto whole = static_cast<time_t>(since_1970);
  tm parts{};
  std::array<char, 40> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, convert(&whole, &parts))};
}

}  // namespace

std::string selector_of(const job::selection& tasks) {
  const auto& first = *tasks.front().row;
  const bool whole =
      std::all_of(tasks.begin(), tasks.end(), [](const auto& some) { return some.is_whole(); });
  if (whole && first.id == first.leader) return std::to_string(first.leader);
  formats::index_set indices;
  for (const auto& [row, run] : tasks)
    indices.runs.push_back({row->index_at(run.lo), row->index_at(run.hi - 1)});
  return fmt::format("{}.{}", first.leader, formats::format_indices(indices));
}

std::string command_of(const store::job_record& row, std::size_t most) {
  if (row.is_step()) return formats::printable(row.command.back(), most);
  return formats::printable(
      row.shell ? formats::joined(row.command, " ") : formats::quote_words(row.command), most);
}

std::string node_name_of(const store::job_record& row) {
  return row.role == store::job_role::none || row.is_overseer() ? "" : row.name;
}

std::string counts_text(const job::counts& tasks) {
  std::vector<std::string> parts;
  for (const auto& [state, count] : tasks)
    parts.push_back(fmt::format("{} {}", count, job::to_string(state)));
  return formats::joined(parts, ", ");
}

std::string needs_text(const store::amounts& needs) {
  std::vector<std::string> parts{formats::counted(needs.cores, "core")};
  if (needs.memory > 0) parts.push_back(formats::format_size(needs.memory) + " of memory");
  if (needs.gpus > 0) parts.push_back(formats::counted(needs.gpus, "GPU"));
  for (const auto& [name, amount] : needs.resources)
    parts.push_back(fmt::format("{}={}", formats::printable(name), amount));
  return formats::joined(parts, ", ");
}

std::string cause_text(const store::job_record& row, const store::task_record& task) {
  if (task.failed_parent == row.leader) return "a node before it failed or was canceled";
  return task.why ? cause_text(*task.why, task.exit_code, task.message, task.failed_parent) : "";
}

std::string local_time(double since_1970) {
  return formatted_time(since_1970, ::localtime_r, "%Y-%m-%d %H:%M:%S");
}

std::string universal_time(double since_1970) {
  return fmt::format("{}.{:03}Z", formatted_time(since_1970, ::gmtime_r, "%Y-%m-%dT%H:%M:%S"),
                     static_cast<int>(std::fmod(since_1970, 1) * 1000));
}

}  // namespace faust::cli
