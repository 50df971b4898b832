#pragma once

#include <chrono>
#include <memory>

#include "agents/monitor/readings.hpp"

namespace faust::agent {

/// What the host's owner is doing, as far as their policies may ask.
class presence {
 public:
  /// With no command, the idle time is that of the terminals and input devices.
  explicit presence(std::string idle_command);

  /// It never waits for the command, whose answer counts from the next call on.
  readings measure(std::chrono::steady_clock::time_point now, int busy_cores);

 private:
  struct asking;
  [[nodiscard]] std::int64_t ask() const;

  std::shared_ptr<asking> asking_;
  std::chrono::steady_clock::time_point measured_at_ = std::chrono::steady_clock::now();
  double task_load_ = 0;
};

}  // namespace faust::agent
