#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "agents/monitor/commands.hpp"
#include "hostfiles/description.hpp"

namespace faust::agent {

/// A description's command for one measure.
struct probe {
  std::string kind;  // "directory" or "queue"
  std::string name;
  std::string measure;
  std::string command;
  std::string folder;
  std::int64_t unit = 1;
  std::optional<double> interval;

  /// Throws faust::error, naming the probe, the cause and the way out.
  std::int64_t run(command_runner& runner) const;
};

std::vector<probe> probes_of(const hostfiles::host& description);

}  // namespace faust::agent
