#include "agents/monitor/network.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "framework/formats/text.hpp"

namespace faust::agent {

readings network_meter::rates(const std::string& table, std::chrono::steady_clock::time_point now) {
  std::map<std::string, counters> current;
  counters moved;
  for (const auto line : formats::split(table, '\n')) {
    const auto colon = line.find(':');
    const std::string name(formats::trimmed(line.substr(0, colon)));
    if (colon == std::string_view::npos || name == "lo") continue;
    std::string numbers(line.substr(colon + 1));
    char* rest = numbers.data();
    std::array<std::uint64_t, 9> columns{};
    for (auto& column : columns) column = std::strtoull(rest, &rest, 10);
    const counters total = current[name] = {columns.front(), columns.back()};
    // Interfaces come and go, and their counters start again.
    if (const auto last = before_.find(name); last != before_.end()) {
      moved.received += total.received - std::min(total.received, last->second.received);
      moved.sent += total.sent - std::min(total.sent, last->second.sent);
    }
  }
  const double seconds = std::max(std::chrono::duration<double>(now - then_).count(), 1e-3);
  before_ = std::move(current);
  then_ = now;
  const auto rate = [&](std::uint64_t bytes) {
    return fmt::format("{:.0f}", static_cast<double>(bytes) / seconds);
  };
  return {{"network_received_rate", rate(moved.received)}, {"network_sent_rate", rate(moved.sent)}};
}

}  // namespace faust::agent
