#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>

#include "agents/monitor/readings.hpp"

namespace faust::agent {

/// Turns the kernel's counters into rates, leaving out loopback.
class network_meter {
 public:
  /// network_received_rate and network_sent_rate since the last call; 0 at the first.
  /// `table` is the text of /proc/net/dev.
  readings rates(const std::string& table, std::chrono::steady_clock::time_point now);

 private:
  struct counters {
    std::uint64_t received = 0;
    std::uint64_t sent = 0;
  };
  std::map<std::string, counters> before_;
  std::chrono::steady_clock::time_point then_;
};

}  // namespace faust::agent
