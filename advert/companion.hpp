#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "advert/descriptor.hpp"
#include "advert/location.hpp"

namespace faust::store {

/// What `faust-agent --announce` writes to its starter once it is at work. Else it writes why not.
inline constexpr std::string_view companion_is_ready = "ready";
/// Another was started at the same moment, and won.
inline constexpr std::string_view companion_is_running = "running";
/// Marks the processes of an agent's tasks, so that its successor can find any that are left.
inline constexpr const char* agent_mark = "FAUST_AGENT_FOLDER";
/// In a task's environment: the way to the store through its agent; and for a process, its
/// attempt's job, position, generation and number.
inline constexpr const char* task_store_variable = "FAUST_AGENT_STORE";
inline constexpr const char* task_variable = "FAUST_TASK";

/// A faust-agent process that outlives its starter: an agent, a keeper or a gate. It is running for
/// as long as it holds the lock in its folder.
class companion {
 public:
  explicit companion(std::filesystem::path folder) : folder_(std::move(folder)) {}

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  /// For the process itself, which must not call the others. Empty if another holds the lock.
  [[nodiscard]] descriptor take_lock() const;

  [[nodiscard]] std::optional<pid_t> pid() const;
  /// Returns what it announces.
  [[nodiscard]] static std::string start(const location& where, std::vector<std::string> flags);
  /// SIGTERM, and SIGKILL if that takes too long. Returns whether it was running.
  bool stop(std::chrono::milliseconds patience) const;  // NOLINT(modernize-use-nodiscard)

 private:
  std::filesystem::path folder_;
};

/// This process's environment, with the location in it.
std::vector<std::string> companion_environment(const location& where);

/// Starts this machine's keeper unless it is running.
void ensure_keeper(const location& where);

/// FAUST_AGENT, or beside this program or library, or on PATH.
std::filesystem::path find_agent_program();

}  // namespace faust::store
