#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "advert/client.hpp"
#include "advert/descriptor.hpp"
#include "advert/exchange.hpp"
#include "advert/location.hpp"
#include "agents/cache/listening.hpp"
#include "agents/monitor/machine.hpp"
#include "hostfiles/description.hpp"

namespace faust::agent {

/// What enrolling leaves open for the agent's loop.
struct first_links {
  std::optional<store::connection> to_store;
  std::optional<listening_socket> for_peers;
};

/// The place of an agent that a batch system has started.
struct node_role {
  std::int64_t allocation = 0;
  std::string pool;
  std::string batch_id;
  std::filesystem::path head_folder;
  store::clock::time_point began;
  store::clock::time_point ends_at;   // for its tasks, unless the store knows better
  store::clock::duration patience{};  // with no task and no store
};

/// Who an agent is. It lasts as long as the process.
struct enrolment {
  store::location where;
  std::filesystem::path folder;
  store::descriptor lock;
  std::string chosen_name;
  std::vector<std::pair<std::string, std::string>> flags;  // they override the settings file
  store::agent_id id = store::random_token();
  std::string host;
  bool is_remote = false;    // it came over SSH, or through a batch system
  bool is_borrower = false;  // of another agent's idle cores
  std::optional<node_role> node;
  std::string push_key = std::to_string(store::random_token());

  /// Has the folder `output`. A node's logs outlive it there.
  [[nodiscard]] const std::filesystem::path& log_folder() const {
    return node ? node->head_folder : folder;
  }
  /// What a host file says of this host; nothing, if none does.
  [[nodiscard]] hostfiles::host read_description() const;
  /// For tasks that were submitted elsewhere.
  [[nodiscard]] std::vector<std::string> task_environment() const;
  [[nodiscard]] deploy::agent_settings read_settings() const;
  /// For its description in the advert tree.
  [[nodiscard]] std::map<std::string, std::string> facts() const;
  [[nodiscard]] store::call registration(const deploy::agent_settings& settings,
                                         const std::string& endpoint = "") const;

  /// Clears up after the agent before, delivers what that left on disk, and registers.
  /// If the description does not fit the machine, it tells the store, and throws invalid_input.
  first_links enrol();
  /// No task is left, so the next agent need not look for any.
  void mark_clean_exit() const;
  /// It was told to terminate, so it is not to be started again unasked.
  void mark_dismissed() const;
  /// It is being stopped for good, and not to be restarted.
  [[nodiscard]] bool is_closing_down() const;
  [[nodiscard]] bool folder_was_removed() const;

 private:
  void await_store(store::client& store) const;
};

}  // namespace faust::agent
