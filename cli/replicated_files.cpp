#include "cli/replicated_files.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "advert/hosts.hpp"
#include "cli/terminal.hpp"
#include "framework/data/file_names.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"
#include "framework/replicated/own_station.hpp"

namespace faust::cli {

std::optional<std::int64_t> size_in(const invocation& line, const std::string& name) {
  return line.size(name, formats::bare_number::accepted);
}

std::vector<file_info> files_matching(const std::string& pattern, bool and_below) {
  const auto at = replicated::station_for_names();
  const auto path = data::replicated_path(pattern);
  if (!and_below && !data::has_wildcards(path))
    return {at.names().list(path, store::depth::itself).at(0)};
  std::vector<file_info> found;
  for (auto& [name, file] : matches_of(at, path)) {
    if (and_below || name.find('/') == std::string::npos) found.push_back(std::move(file));
  }
  return found;
}

void tell_of_missing_copies(const std::vector<file_info>& files) {
  const file_info* worst = nullptr;
  long long short_ones = 0;
  for (const auto& file : files) {
    if (file.copies >= file.replicas || file.copies == 0) continue;
    ++short_ones;
    if (worst == nullptr || file.copies < worst->copies) worst = &file;
  }
  if (worst == nullptr) return;
  const auto cause = worst->problem.empty()
                         ? fmt::format(
                               "only {} can keep files now; the rest are made when more hosts come "
                               "(`faust host add`)",
                               formats::counted(worst->copies, "host"))
                         : "another could not be made on " + formats::printable(worst->problem) +
                               "; FAUST goes on trying";
  tell(fmt::format(
      "fs:{}{} only {} of the {} copies asked for: {}", worst->path,
      short_ones > 1 ? " and " + formats::counted(short_ones - 1, "other file") + " have" : " has",
      worst->copies, worst->replicas, cause));
}

void tell_if_hosts_are_few(store::client& store, int replicas) {
  const auto hosts = std::max<std::ptrdiff_t>(
      1, std::ranges::count_if(store::read_hosts(store), [](const auto& host) {
        return (host.state == "up" || host.state == "deploying") && host.head.empty() &&
               (host.capacity.cores > 0 || !host.pools.empty());
      }));
  if (hosts < replicas)
    tell(
        fmt::format("only {} can keep files now, so there will be fewer than the {} copies asked "
                    "for until more come",
                    formats::counted(hosts, "host"), replicas));
}

}  // namespace faust::cli
