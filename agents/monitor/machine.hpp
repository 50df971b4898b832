#pragma once

#include <map>
#include <string>
#include <vector>

#include "advert/records.hpp"
#include "framework/deploy/agent_settings.hpp"

namespace faust::agent {

struct capacity {
  store::amounts total;
  std::vector<std::string> gpus;
};

std::int64_t physical_memory();
/// What this process may use, which a container or a batch system can make less than there is.
int usable_cores();
std::int64_t usable_memory();
std::vector<std::string> usable_gpus();

/// The settings, with what they leave out measured.
capacity capacity_of(const deploy::agent_settings& settings);

/// Load and available memory, for the monitor entry.
std::map<std::string, std::string> measure_machine();

}  // namespace faust::agent
