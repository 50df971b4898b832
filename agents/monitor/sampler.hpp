#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "hostfiles/description.hpp"

namespace faust::agent {

/// Measures the machine on threads of its own, so that a hung mount or probe delays nothing else.
class sampler {
 public:
  /// `on_sample` is called, on any thread, after each round of measurements. It may call
  /// latest(). A probe or a mount that takes longer than `patience` is reported as a problem.
  sampler(hostfiles::host description, std::filesystem::path agent_folder,
          std::function<void()> on_sample,
          std::chrono::milliseconds patience = std::chrono::seconds(10));
  sampler(const sampler&) = delete;
  sampler& operator=(const sampler&) = delete;
  sampler(sampler&&) = delete;
  sampler& operator=(sampler&&) = delete;
  /// Returns at once, and no callback comes after.
  ~sampler();

  /// Attributes for the monitor entry. It never waits for a measurement.
  [[nodiscard]] std::map<std::string, std::string> latest() const;

 private:
  struct state;
  std::shared_ptr<state> state_;
};

}  // namespace faust::agent
