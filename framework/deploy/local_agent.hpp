#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>

#include "advert/descriptor.hpp"
#include "advert/location.hpp"

namespace faust::deploy {

/// What `faust-agent --announce` writes to its starter once it takes work. Else it writes why not.
inline constexpr std::string_view agent_is_ready = "ready";
/// Another was started at the same moment, and won.
inline constexpr std::string_view agent_is_running = "running";
/// Marks the processes of an agent's tasks, so that its successor can find any that are left.
inline constexpr const char* agent_mark = "FAUST_AGENT_FOLDER";

/// This machine's own agent, which is running for as long as it holds the lock in its folder.
/// It writes its pid into that file once it has registered, and empties it on a clean exit.
class local_agent {
 public:
  explicit local_agent(store::location where)
      : where_(std::move(where)), folder_(where_.agent_folder()) {}

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] std::optional<pid_t> pid() const;
  /// Its name in the store, if it has ever registered.
  [[nodiscard]] std::optional<std::string> host() const;

  /// Starts it unless it is running, and then waits until it takes work. Returns whether it did.
  bool ensure_running() const;  // NOLINT(modernize-use-nodiscard)
  /// For an agent that someone else has just started.
  void wait_until_registered() const;
  /// Its tasks are stopped and go back to the queue. Returns whether it was running.
  [[nodiscard]] bool stop() const;

 private:
  store::location where_;
  std::filesystem::path folder_;
};

/// For the agent itself. Empty if another holds the lock.
store::descriptor lock_agent_folder(const std::filesystem::path& folder);

/// FAUST_AGENT, or beside this program or library, or on PATH.
std::filesystem::path find_agent_program();

}  // namespace faust::deploy
