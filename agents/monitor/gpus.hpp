#pragma once

#include "agents/monitor/commands.hpp"
#include "agents/monitor/readings.hpp"

namespace faust::agent {

/// N.name, N.utilisation (in percent), N.memory_used and N.memory_total, by nvidia-smi's numbers.
/// Throws faust::error if that fails.
readings measure_gpus(command_runner& runner);

}  // namespace faust::agent
