#pragma once

#include <filesystem>

#include "advert/exchange.hpp"
#include "agents/execute/channel.hpp"
#include "agents/execute/task_files.hpp"

namespace faust::agent {

/// What the agent adds to a job's own description.
struct placement {
  std::string host;
  std::filesystem::path agent_folder;
  std::filesystem::path log_folder;              // a node's is its head's
  std::optional<std::vector<std::string>> gpus;  // none on a host that has no GPUs
  double grace = 0;
  bool is_remote = false;
  std::string speed = "1";
  std::string store_uri = {};  // through the agent
  std::function<std::string()> machine_ad = {};

  [[nodiscard]] std::filesystem::path folder_of_program(std::int64_t listing) const {
    return agent_folder / "programs" / std::to_string(listing);
  }
  /// The submitter's environment applies.
  [[nodiscard]] bool is_home_of(const store::launch& job) const;
};

struct prepared_task {
  assignment work;
  std::shared_ptr<task_files> files;
  std::shared_ptr<const condor::settings> condor = nullptr;
  std::shared_ptr<const std::string> scratch = nullptr;  // a folder, for as long as this is held
};

/// Turns one task into a command and its environment. `inherited` is the environment that it starts
/// from and `added` is the job's own. Throws invalid_input if a value cannot be placed safely.
prepared_task prepare(const std::shared_ptr<const store::granted_job>& of,
                      const store::attempt_key& attempt, const placement& place,
                      const std::vector<std::string>& inherited,
                      const std::vector<std::string>& added);

/// The same for a task of an HTCondor job, which has ended `completions` times.
prepared_task prepare_for_condor(const std::shared_ptr<const store::granted_job>& of,
                                 const store::attempt_key& attempt, int completions,
                                 const placement& place, const std::vector<std::string>& inherited,
                                 const std::vector<std::string>& added);

// What those two have in common.
bool runs_in_place(const store::granted_job& granted, const placement& place);
std::string new_sandbox(const store::launch& job, store::position at, const placement& place);
/// Those that a job may override, and those that it may not.
std::vector<std::string> default_variables(const store::granted_job& granted,
                                           const placement& place);
std::vector<std::string> fixed_variables(const store::granted_job& granted,
                                         const store::attempt_key& attempt, const placement& place);
/// Of two variables with one name, the later stays.
std::string merged_environment(const std::vector<std::string>& inherited,
                               const std::vector<std::string>& own);
/// With its limits and the files for its logs.
assignment plain_assignment(const store::granted_job& granted, const store::attempt_key& attempt,
                            const placement& place);

/// Whether each of a job's functions needs a worker that was started for it alone.
bool needs_own_process(const store::launch& job, const std::vector<std::string>& added);

/// What a job's setup writes to descriptor 3 once it has succeeded, before the program's path.
inline constexpr std::string_view setup_succeeded = "+";

}  // namespace faust::agent
