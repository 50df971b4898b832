#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <optional>

#include "advert/location.hpp"
#include "advert/postgres_programs.hpp"
#include "advert/process.hpp"

namespace faust::store {

/// The private PostgreSQL server under FAUST_HOME. Failures are store_unreachable.
class embedded_server {
 public:
  explicit embedded_server(location where);

  /// Returns once it takes connections, having made it if need be. Any number of processes may
  /// call this at once.
  void start(std::chrono::seconds patience) const;
  /// Returns whether it was running.
  [[nodiscard]] bool stop() const;

  [[nodiscard]] bool exists() const;
  [[nodiscard]] std::optional<pid_t> pid() const;
  /// Throws unless the store is this machine's: two servers on one NFS folder would corrupt it.
  void check_machine() const;

  /// Makes an empty cluster with none of FAUST's settings, and returns its folder.
  [[nodiscard]] std::filesystem::path draft_cluster() const;

 private:
  void create() const;
  void create_role() const;
  void launch(std::chrono::steady_clock::time_point deadline) const;
  void remove_stale_locks() const;
  [[nodiscard]] bool is_ready() const;
  [[nodiscard]] std::optional<int> major_version() const;
  [[nodiscard]] std::optional<bundled_postgres> bundled() const;
  [[nodiscard]] std::filesystem::path programs() const;
  [[noreturn]] void fail(const std::string& what) const;

  location where_;
  std::filesystem::path folder_;  // the owner's
  std::filesystem::path server_;  // the server's own, which for root is another account's
  std::optional<account> account_;
};

}  // namespace faust::store
