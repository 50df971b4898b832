#pragma once

#include <filesystem>
#include <memory>

#include "advert/connection.hpp"
#include "agents/monitor/commands.hpp"
#include "framework/batch/system.hpp"

namespace faust::agent {

/// Runs one batch system's programs, and spares its server. Calls throw error.
class clerk {
 public:
  using clock = store::clock;

  /// Throws invalid_input if this machine lacks the programs, also in a login shell. With no name,
  /// it is for whichever system the machine has.
  clerk(const std::string& system_name, std::filesystem::path folder);

  [[nodiscard]] const batch::system& system() const { return *system_; }

  std::string submit(const batch::request& wanted) { return system_->submit(runner(), wanted); }
  void cancel(const batch::words& ids) { system_->cancel(runner(), ids); }
  std::vector<batch::census> survey() { return system_->survey(runner()); }
  std::vector<batch::listed_job> list();

  /// Lists come 2 s after `situation` has changed, and then ever more seldom, down to one a minute.
  /// After a failure only time helps, and that doubles up to 5 minutes.
  bool is_list_due(const std::string& situation, clock::time_point now);
  /// For a user who is waiting.
  void hurry();

 private:
  batch::runner runner();

  const batch::system* system_ = nullptr;
  std::filesystem::path folder_;
  std::unique_ptr<command_runner> commands_;
  std::string user_;
  std::string situation_;
  clock::time_point listed_at_;
  clock::duration pause_{};
  bool has_failed_ = false;
};

/// Cancels the jobs of the allocations in a head's folder, with no help from its agent or the
/// store. Throws error if some may be left.
void cancel_allocations(const std::filesystem::path& head_folder);

}  // namespace faust::agent
