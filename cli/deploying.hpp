#pragma once

#include "advert/pools.hpp"
#include "cli/command.hpp"
#include "framework/deploy/login.hpp"

// What `up` and the `host` and `pool` commands have in common.
namespace faust::cli {

inline const option accept_key_option{"--accept-key", "FINGERPRINT",
                                      "Trust an unknown host key that has this fingerprint",
                                      "Options", true};
inline const option keeper_key_option{
    "--keeper-key", "",
    "Let the store's host log in to the others, with a key that can only start their agents"};

deploy::user_wishes wishes_in(const invocation& line);

/// Returns once the agent of this machine is known to the store.
void start_agents(const store::client& store);

/// A host file, or else `[user@]host[:port]` or a URL. Tells the user of the files' notes.
hostfiles::host_file read_hosts_in(const std::vector<std::string>& words, bool only_files);

/// Prints a line for each host. It is a success if all take work.
exit_code report_deployments(store::client& store, const std::vector<store::deployment>& outcomes);

/// All of them, if there are no names. Throws not_found.
std::vector<store::pool_record> chosen_pools(store::client& store,
                                             const std::vector<std::string>& names);

/// Says what it means, for those of these hosts that run other users' tasks or have been told to.
void tell_of_sharing(store::client& store, const invocation& line);

}  // namespace faust::cli
