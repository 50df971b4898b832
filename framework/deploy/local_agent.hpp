#pragma once

#include <optional>
#include <string>

#include "advert/companion.hpp"

namespace faust::deploy {

using store::find_agent_program;

// Files in an agent's folder.
inline constexpr const char* description_file = "description.xml";
/// The store's URI, for an agent that came over SSH.
inline constexpr const char* address_file = "store";
/// The agent was told to terminate.
inline constexpr const char* dismissal_file = "dismissed";
/// It is being stopped on purpose, so it is to release its allocations.
inline constexpr const char* closing_file = "closing";
/// Has a folder for each allocation that it has not seen the end of.
inline constexpr const char* allocations_folder = "allocations";
/// Hosts from a host file have this machine's cores, so its own agent offers none unless told to.
inline constexpr const char* yield_file = "yields";

inline constexpr const char* cancel_allocations_flag = "--cancel-allocations";

/// An agent on this machine. It writes its pid into its lock file once it has registered, and
/// empties that on a clean exit.
class local_agent {
 public:
  /// The machine's own.
  explicit local_agent(const store::location& where)
      : where_(where), process_(where.agent_folder()) {}
  /// One that a host file describes. Its folder holds the description.
  local_agent(store::location where, const std::filesystem::path& folder)
      : where_(std::move(where)), process_(folder), flags_{"--folder", folder} {}

  [[nodiscard]] const std::filesystem::path& folder() const { return process_.folder(); }
  [[nodiscard]] std::optional<pid_t> pid() const { return process_.pid(); }
  /// Its name in the store, if it has ever registered.
  [[nodiscard]] std::optional<std::string> host() const;

  /// Starts it unless it is running, and then waits until it takes work. Returns whether it did.
  bool ensure_running() const;  // NOLINT(modernize-use-nodiscard)
  /// For an agent that someone else has just started.
  void wait_until_registered() const;
  /// Its tasks are stopped and go back to the queue. Returns whether it was running.
  [[nodiscard]] bool stop() const;
  /// For an agent that is not running: cancels the batch jobs that it left. Throws error if some
  /// may still be there.
  void cancel_allocations() const;

 private:
  store::location where_;
  store::companion process_;
  std::vector<std::string> flags_;
};

}  // namespace faust::deploy
