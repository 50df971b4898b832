#pragma once

#include "framework/deploy/login.hpp"

// An application's part in deployment: it says what it wants, and waits for the keepers' answers.
namespace faust::deploy {

/// Remembers the file's hosts and links, and returns once each host takes work or cannot. With
/// `and_remembered`, the hosts from before are tried again too. This machine's agent must be
/// running.
std::vector<store::deployment> add_hosts(store::client& store, hostfiles::host_file file,
                                         bool and_remembered, const user_wishes& user);

/// Drains the host, and returns once it has handed over its files, and with `and_tasks` has no
/// tasks; or once its agent is gone.
store::host_burden await_drained(store::client& store, const std::string& name, bool and_tasks);

/// Stops its agent, whose tasks go back to the queue, and forgets it. Throws invalid_input if
/// outputs would be lost with it, unless `by_force`.
void remove_host(store::client& store, const std::string& name, bool by_force,
                 const user_wishes& user);

/// Throws invalid_input if the file has hosts, and none that can be deployed.
void check_deployable(const hostfiles::host_file& file);

}  // namespace faust::deploy
