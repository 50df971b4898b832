#include "agents/monitor/machine.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>

#include "advert/descriptor.hpp"
#include "agents/monitor/proc_field.hpp"

namespace faust::agent {
namespace {

std::string text_of(const std::string& file) { return store::read_file(file).value_or(""); }

}  // namespace

std::int64_t physical_memory() { return kibibytes_in(text_of("/proc/meminfo"), "MemTotal:"); }

int usable_cores() {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN));
}

std::int64_t usable_memory() {
  std::int64_t memory = physical_memory();
  for (const char* container_limit :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (const auto limit = number_in(text_of(container_limit), ""); limit > 0)
      memory = std::min(memory, limit);
  }
  return memory;
}

std::vector<std::string> usable_gpus() {
  if (auto visible = deploy::visible_gpus()) return *visible;
  // CUDA numbers from 0 the devices that it can open, whatever their files are called.
  std::vector<std::string> gpus;
  for (int n = 0; n < 64; ++n) {
    if (::access(fmt::format("/dev/nvidia{}", n).c_str(), R_OK | W_OK) == 0)
      gpus.push_back(std::to_string(gpus.size()));
  }
  return gpus;
}

capacity capacity_of(const deploy::agent_settings& settings) {
  auto gpus = settings.gpus ? *settings.gpus : usable_gpus();
  return {{settings.cores.value_or(usable_cores()), settings.memory.value_or(usable_memory()),
           static_cast<int>(gpus.size()), settings.resources},
          std::move(gpus)};
}

std::map<std::string, std::string> measure_machine() {
  const auto load = text_of("/proc/loadavg");
  return {{"load", load.substr(0, load.find(' '))},
          {"memory_available",
           std::to_string(kibibytes_in(text_of("/proc/meminfo"), "MemAvailable:"))}};
}

}  // namespace faust::agent
