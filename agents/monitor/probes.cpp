#include "agents/monitor/probes.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <faust/error.hpp>

#include "agents/monitor/directories.hpp"
#include "framework/formats/text.hpp"

namespace faust::agent {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;

std::int64_t quantity_in(std::string_view output, std::int64_t unit) {
  const auto text = formats::trimmed(output);
  double number = 0;
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), number);
  number *= static_cast<double>(unit);
  if (problem == std::errc() && end == text.end() && number >= 0 && number < 0x1p62)
    return std::llround(number);
  throw error("printed " + (text.empty() ? "nothing" : formats::in_quotes(text)));
}

}  // namespace

std::int64_t probe::run(command_runner& runner) const {
  try {
    return quantity_in(runner.output_of(command, folder), unit);
  } catch (const error& problem) {
    throw error(fmt::format("the {} probe of the {} {} {}; make it print one number, or remove it",
                            measure, kind, formats::in_quotes(name), problem.what()));
  }
}

std::vector<probe> probes_of(const hostfiles::host& description) {
  std::vector<probe> all;
  for (const auto& each : description.directories) {
    for (const auto& [measure, command] : each.commands) {
      all.push_back(
          {"directory", each.name, measure, command, expanded(each.path), mebibyte, each.interval});
    }
  }
  for (const auto& each : description.queues) {
    for (const auto& [measure, command] : each.commands)
      all.push_back({"queue", each.name, measure, command, "/", 1, each.interval});
  }
  return all;
}

}  // namespace faust::agent
