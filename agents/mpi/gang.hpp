#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace faust::agent::mpi {

using clock = std::chrono::steady_clock;

/// What a member knows of its gang. Members with one address are on one machine.
struct gang {
  static gang from_environment();

  [[nodiscard]] std::size_t size() const { return addresses.size(); }
  /// The lowest rank at that address, or size() if there is none.
  [[nodiscard]] std::size_t first_at(std::string_view address) const;
  [[nodiscard]] bool spans_machines() const;
  /// "rank 2 on lab-3".
  [[nodiscard]] std::string name_of(std::size_t member) const;

  std::size_t rank = 0;
  std::vector<std::string> addresses;
  std::vector<std::string> hosts;
  std::string key;
  /// How long members wait for one that is yet to start.
  std::chrono::milliseconds patience = std::chrono::hours(1);
};

/// A wait that is longer is mentioned in the log.
inline constexpr std::chrono::seconds long_wait(30);

/// What poll() takes.
int milliseconds_until(clock::time_point moment);
std::string in_words(std::chrono::milliseconds time);
/// Writes a line to the task's standard error.
void say(const std::string& news);

}  // namespace faust::agent::mpi
