#include <fmt/core.h>
#include <unistd.h>

#include <faust/error.hpp>
#include <set>

#include "agents/monitor/directories.hpp"
#include "agents/monitor/inspection.hpp"
#include "agents/monitor/machine.hpp"
#include "agents/monitor/patience.hpp"
#include "agents/monitor/probes.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::agent {
namespace {

constexpr std::chrono::seconds patience{10};

// Overcommitting is a choice, up to where it can only be a slip.
constexpr long most_tasks_a_core = 64;
constexpr std::int64_t most_memory_factor = 2;

void check_cores(int cores, fit& verdict) {
  const auto said = fmt::format("cores is {}, but this machine offers {}", cores, usable_cores());
  if (cores > most_tasks_a_core * ::sysconf(_SC_NPROCESSORS_ONLN)) {
    verdict.problems.push_back(said + "; lower it, or leave it out to have it measured");
  } else if (cores > usable_cores()) {
    verdict.notes.push_back(said + ", so tasks will share them; lower it if they should not");
  }
}

void check_memory(std::int64_t memory, fit& verdict) {
  const auto said =
      fmt::format("memory is {}, but this machine offers {}", formats::format_size(memory),
                  formats::format_size(usable_memory()));
  if (memory > most_memory_factor * physical_memory()) {
    verdict.problems.push_back(said + "; lower it, or leave it out to have it measured");
  } else if (memory > usable_memory()) {
    verdict.notes.push_back(said + ", so tasks may swap or be killed; lower it to be safe");
  }
}

void check_gpus(const std::string& gpus, fit& verdict) {
  const auto present = usable_gpus().size();
  const auto claimed = formats::is_digits(gpus) ? std::strtoull(gpus.c_str(), nullptr, 10) : 0;
  if (claimed <= present) return;
  std::string devices = claimed == 1 ? "0," : "0";
  for (std::size_t n = 1; n < std::min(claimed, 1024ULL); ++n) devices += fmt::format(",{}", n);
  verdict.problems.push_back(
      fmt::format("gpus is {0}, but this machine offers {1}; lower it, or name the devices, which "
                  "are then taken on trust: `--gpus {2}`, or gpus=\"{2}\" in a host file",
                  gpus, present, devices));
}

bool check_directory(const hostfiles::directory& folder, fit& verdict) {
  const auto path = expanded(folder.path);
  const auto obstacle =
      within(patience, [path] { return obstacle_at(path); }).value_or("does not answer");
  if (obstacle.empty()) return true;
  verdict.problems.push_back(
      fmt::format("the directory {}, {}, {}; mend it on the host, or its path in the description",
                  formats::in_quotes(folder.name), formats::printable(path), obstacle));
  return false;
}

}  // namespace

fit check_fit(const hostfiles::host& description, bool thorough) {
  fit verdict;
  if (description.cores) check_cores(*description.cores, verdict);
  if (description.memory) check_memory(*description.memory, verdict);
  if (description.gpus) check_gpus(*description.gpus, verdict);
  std::set<std::string> unusable;
  for (const auto& folder : description.directories) {
    if (!check_directory(folder, verdict)) unusable.insert(folder.name);
  }
  if (!thorough) return verdict;

  command_runner runner(patience);
  for (const auto& each : probes_of(description)) {
    if (each.kind == "directory" && unusable.contains(each.name)) continue;
    try {
      each.run(runner);
    } catch (const error& problem) {
      verdict.notes.emplace_back(problem.what());
    }
  }
  return verdict;
}

}  // namespace faust::agent
