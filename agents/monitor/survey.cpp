#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <faust/error.hpp>
#include <filesystem>
#include <set>

#include "advert/process.hpp"
#include "agents/monitor/commands.hpp"
#include "agents/monitor/directories.hpp"
#include "agents/monitor/inspection.hpp"
#include "agents/monitor/machine.hpp"
#include "agents/monitor/patience.hpp"
#include "agents/monitor/speed.hpp"
#include "framework/formats/shell_words.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::agent {
namespace {

constexpr std::chrono::seconds patience{4};
constexpr double queue_interval = 300;  // to spare Slurm's controller

struct candidate {
  std::string name;
  std::string path;
};

std::vector<candidate> likely_folders() {
  std::vector<candidate> all;
  for (const char* variable : {"HOME", "SCRATCH", "WORK", "PSCRATCH", "LOCAL_SCRATCH"})
    all.push_back(
        {formats::lower_case(variable), store::environment_variable(variable).value_or("")});
  if (const auto user = store::environment_variable("USER")) {
    for (const std::string root :
         {"/scratch", "/scratch/users", "/local/scratch", "/work", "/data"}) {
      auto name = root.substr(1);
      std::ranges::replace(name, '/', '_');
      all.push_back({name, root + "/" + *user});
    }
  }
  return all;
}

struct finding {
  std::string real_path;  // empty if it is of no use
  std::string source;
};

finding look_at(const candidate& folder) {
  if (!folder.path.starts_with('/') || formats::printable(folder.path) != folder.path ||
      !obstacle_at(folder.path).empty() ||
      (folder.name != "home" && ::access(folder.path.c_str(), W_OK) != 0))
    return {};
  std::error_code problem;
  return {std::filesystem::canonical(folder.path, problem), network_source_of(folder.path)};
}

std::vector<hostfiles::directory> find_directories() {
  std::vector<hostfiles::directory> found;
  std::set<std::string> seen;
  for (const auto& folder : likely_folders()) {
    const auto [real_path, source] =
        within(patience, [folder] { return look_at(folder); }).value_or(finding{});
    if (real_path.empty() || !seen.insert(real_path).second) continue;
    const bool is_taken = std::ranges::count(found, folder.name, &hostfiles::directory::name) > 0;
    found.push_back(
        {folder.name + (is_taken ? "2" : ""), folder.path, formats::printable(source), {}, {}});
  }
  return found;
}

// Slurm writes [[days-]hours:]minutes:seconds, or "infinite".
std::optional<double> time_limit_in(std::string_view text) {
  try {
    const double seconds = formats::parse_duration(
        fmt::format("{}{}", std::ranges::count(text, ':') == 1 ? "0:" : "", text),
        formats::bare_number::refused);
    return seconds > 0 ? std::optional(seconds) : std::nullopt;
  } catch (const invalid_input&) {
    return std::nullopt;
  }
}

hostfiles::queue slurm_queue(const std::string& partition, std::string_view limit) {
  const auto word = formats::quote_words({partition});
  const auto count = [&](int field) {
    return fmt::format("sinfo -h -p {} -o %F | cut -d/ -f{}", word, field);
  };
  const auto queued =
      "waiting=$(squeue -h -p " + word +
      R"( -t pending -o %D) && echo "$waiting" | awk '{n += $1} END {print n + 0}')";
  return {.name = partition,
          .system = "slurm",
          .partition = partition,
          .nodes = 0,
          .walltime = time_limit_in(limit),
          .commands = {{"nodes_busy", count(1)},
                       {"nodes_down", count(3)},
                       {"nodes_total", count(4)},
                       {"nodes_queued", queued}},
          .interval = queue_interval};
}

bool will_do_as_name(std::string_view word) {
  return !word.empty() && word.size() <= 64 && formats::printable(word) == word &&
         word.find_first_of("/, ") == std::string_view::npos && word.find_first_of(".-") != 0;
}

std::vector<hostfiles::queue> find_queues() {
  std::string listing;
  try {
    if (is_on_path("sinfo")) listing = command_runner(patience).output_of("sinfo -h -o '%R %l %D'");
  } catch (const error&) {
    // Slurm's programs are often installed where no cluster is.
  }
  std::vector<hostfiles::queue> found;
  for (const auto line : formats::split(listing, '\n')) {
    const auto fields = formats::split(formats::trimmed(line), ' ');
    if (fields.size() != 3 || !will_do_as_name(fields[0]) || !formats::is_digits(fields[2]) ||
        fields[2].size() > 6)
      continue;
    const std::string name(fields[0]);
    auto same = std::ranges::find(found, name, &hostfiles::queue::name);
    if (same == found.end()) same = found.insert(same, slurm_queue(name, fields[1]));
    same->nodes = same->nodes.value_or(0) + std::stoi(std::string(fields[2]));
  }
  return found;
}

}  // namespace

hostfiles::host describe_machine() {
  constexpr std::int64_t megabyte = 1'000'000;
  hostfiles::host found;
  found.cores = usable_cores();
  found.memory = usable_memory() / megabyte * megabyte;
  found.gpus = std::to_string(usable_gpus().size());
  found.speed = measure_speed();
  found.directories = find_directories();
  found.queues = find_queues();
  return found;
}

}  // namespace faust::agent
