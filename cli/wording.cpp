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
  return formats::printable(
      row.shell ? formats::joined(row.command, " ") : formats::quote_words(row.command), most);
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

std::string cause_text(store::cause why, std::optional<int> exit_code, const std::string& message,
                       std::optional<store::job_id> failed_parent) {
  using store::cause;
  switch (why) {
    case cause::exit_code:
      return exit_code ? fmt::format("exit code {}", *exit_code) : "an exit code other than 0";
    case cause::preempted:
      return message.empty() ? "its agent was stopped" : formats::printable(message);
    case cause::lost:
      return "lost with its agent";
    case cause::killed_agent:
      return "its agent died every time that it ran, so it is suspected of killing it";
    case cause::canceled:
      return "canceled on request";
    case cause::dependency:
      return failed_parent
                 ? fmt::format("its parent, job {}, failed or was canceled", *failed_parent)
                 : "its parent failed or was canceled";
    case cause::gang:
      return "another member of its gang failed or was canceled";
    case cause::max_fails:
      return "too many of the array's tasks failed (--max-fails)";
    default:
      std::string name(store::name_of(why));
      std::replace(name.begin(), name.end(), '_', ' ');
      return message.empty() ? name : formats::printable(message);
  }
}

std::string cause_text(const store::task_record& task) {
  return task.why ? cause_text(*task.why, task.exit_code, task.message, task.failed_parent) : "";
}

std::string last_line_of(std::string_view output) {
  const auto text = formats::trimmed(output);
  return formats::printable(formats::trimmed(text.substr(text.find_last_of("\r\n") + 1)), 200);
}

std::string local_time(double since_1970) {
  return formatted_time(since_1970, ::localtime_r, "%Y-%m-%d %H:%M:%S");
}

std::string universal_time(double since_1970) {
  return fmt::format("{}.{:03}Z", formatted_time(since_1970, ::gmtime_r, "%Y-%m-%dT%H:%M:%S"),
                     static_cast<int>(std::fmod(since_1970, 1) * 1000));
}

}  // namespace faust::cli
