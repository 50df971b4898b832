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
#include "framework/batch/system.hpp"
#include "framework/deploy/programs.hpp"
#include "framework/formats/text.hpp"

namespace faust::agent {
namespace {

constexpr std::chrono::seconds patience{4};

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

bool will_do_as_name(std::string_view word) {
  return !word.empty() && word.size() <= 64 && formats::printable(word) == word &&
         word.find_first_of("/, ") == std::string_view::npos && word.find_first_of(".-") != 0;
}

// They get no `nodes`, as FAUST would then ask for that many.
std::vector<hostfiles::queue> find_queues() {
  command_runner commands(patience);
  const auto run = [&](const batch::words& command) {
    auto [exit_code, out, err] = commands.run(command, "/");
    return batch::reply{exit_code, std::move(out), std::move(err)};
  };
  std::vector<hostfiles::queue> found;
  for (const auto* system : batch::all_systems()) {
    if (!std::ranges::all_of(system->programs(), [](const auto& program) {
          return !deploy::find_on_path(program).empty();
        }))
      continue;
    try {
      for (const auto& one : system->survey(run)) {
        if (will_do_as_name(one.partition) &&
            std::ranges::count(found, one.partition, &hostfiles::queue::name) == 0)
          found.push_back(
              {one.partition, system->name(), one.partition, std::nullopt, one.time_limit, {}, {}});
      }
    } catch (const error&) {
      // A batch system's programs are often installed where no cluster is.
    }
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
