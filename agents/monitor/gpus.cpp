#include "agents/monitor/gpus.hpp"

#include <fmt/core.h>

#include <faust/error.hpp>

#include "framework/formats/text.hpp"

namespace faust::agent {
namespace {

std::string ask_driver(command_runner& runner) {
  try {
    return runner.output_of(
        "exec nvidia-smi --query-gpu=index,utilization.gpu,memory.used,memory.total,name "
        "--format=csv,noheader,nounits");
  } catch (const error& problem) {
    throw error(fmt::format("nvidia-smi {}; check the driver", problem.what()));
  }
}

}  // namespace

readings measure_gpus(command_runner& runner) {
  const auto output = ask_driver(runner);
  readings found;
  for (const auto line : formats::split(output, '\n')) {
    const auto fields = formats::split(line, ',');
    if (fields.size() < 5 || !formats::is_digits(fields[0])) continue;
    const auto key = [&](const char* name) { return fmt::format("{}.{}", fields[0], name); };
    // What a card cannot tell is "[N/A]".
    const auto put = [&](const char* name, std::string_view field, long long unit) {
      if (const std::string digits(formats::trimmed(field));
          formats::is_digits(digits) && digits.size() < 12)
        found[key(name)] = std::to_string(std::stoll(digits) * unit);
    };
    put("utilisation", fields[1], 1);
    put("memory_used", fields[2], 1 << 20);
    put("memory_total", fields[3], 1 << 20);
    found[key("name")] = formats::printable(formats::trimmed({fields[4].begin(), line.end()}), 80);
  }
  return found;
}

}  // namespace faust::agent
