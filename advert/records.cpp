#include "advert/records.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "advert/bytes.hpp"
#include "advert/digest.hpp"

namespace faust::store {

const std::vector<std::string_view>& cause_names() {
  static const std::vector<std::string_view> names{"success",          "exit_code",
                                                   "signal",           "time_limit",
                                                   "out_of_memory",    "program_not_found",
                                                   "not_executable",   "bad_interpreter",
                                                   "folder_not_found", "setup_failed",
                                                   "output_failed",    "launch_failed",
                                                   "preempted",        "lost",
                                                   "killed_agent",     "canceled",
                                                   "dependency",       "max_fails",
                                                   "input_failed",     "input_lost",
                                                   "output_missing",   "gang",
                                                   "exception",        "caller",
                                                   "sibling",          "outrun",
                                                   "requeued",         "held",
                                                   "removed",          "aborted",
                                                   "outdated",         "waiting"};
  return names;
}

std::string_view name_of(cause why) { return cause_names()[static_cast<std::size_t>(why)]; }

std::optional<cause> cause_named(std::string_view name) {
  const auto& names = cause_names();
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) return std::nullopt;
  return static_cast<cause>(found - names.begin());
}

std::string launch::folder_below(const std::string& path) const {
  if (path.starts_with('/')) return path;
  return path.empty() ? folder : folder + (folder.ends_with('/') ? "" : "/") + path;
}

namespace {
constexpr std::array<std::string_view, 6> form_names{"calls", "map", "loop",
                                                     "fold",  "all", "first"};
constexpr std::array<std::string_view, 4> role_names{"", "node", "final", "overseer"};
}  // namespace

std::string_view name_of(job_role role) { return role_names.at(static_cast<std::size_t>(role)); }

job_role role_named(std::string_view name) {
  return static_cast<job_role>(std::ranges::find(role_names, name) - role_names.begin());
}

std::string_view name_of(form shape) { return form_names.at(static_cast<std::size_t>(shape)); }

form form_named(std::string_view name) {
  return static_cast<form>(std::ranges::find(form_names, name) - form_names.begin());
}

argument_table::argument_table(const std::vector<parameter_chunk>& chunks)
    : first_(chunks.empty() ? 0 : chunks.front().rows.lo) {
  for (const auto& chunk : chunks) frames_ += chunk.cells;
  for (std::string_view rest = frames_; !rest.empty(); take_frame(rest))
    starts_.push_back(frames_.size() - rest.size());
  starts_.push_back(frames_.size());
}

std::string_view argument_table::frames_of(run tasks) const {
  if (frames_.empty()) return {};
  const auto start = starts_.at(static_cast<std::size_t>(tasks.lo - first_));
  return std::string_view(frames_).substr(
      start, starts_.at(static_cast<std::size_t>(tasks.hi - first_)) - start);
}

std::int64_t job_record::size() const {
  std::int64_t total = 0;
  for (const auto& [lo, hi] : positions) total += hi - lo;
  return total;
}

listing::listing(std::vector<file_entry> entries) : files(std::move(entries)) {
  hasher sum;
  for (const auto& file : files) sum.add(pack({file.name, std::to_string(file.mode), file.digest}));
  id = static_cast<std::int64_t>(std::stoull(sum.finish().substr(0, 16), nullptr, 16) >> 1U | 1U);
}

std::string output_file_name(const attempt_key& attempt, bool errors) {
  return fmt::format("output/{}.{}.{}.{}.{}", attempt.job, attempt.at, attempt.generation,
                     attempt.number, errors ? "err" : "out");
}

parameter_table::parameter_table(const std::vector<parameter_chunk>& chunks, std::size_t columns)
    : first_(chunks.empty() ? 0 : chunks.front().rows.lo), columns_(columns) {
  for (const auto& chunk : chunks) {
    for (auto& cell : unpack(chunk.cells)) cells_.push_back(std::move(cell));
  }
}

std::vector<std::string> parameter_table::row_at(position at) const {
  const auto start = static_cast<std::size_t>(at - first_) * columns_;
  std::vector<std::string> row;
  for (std::size_t n = 0; n < columns_; ++n) row.push_back(cells_.at(start + n));
  return row;
}

}  // namespace faust::store
