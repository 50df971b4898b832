#pragma once

#include "framework/deploy/store_host.hpp"

// The key by which the keeper on the store's host logs in to another. It never leaves that host,
// and gives no shell: it runs the gate, and on a bastion opens the way to the next hop.
namespace faust::deploy {

/// Installs the agent on the host, and adds the key to authorized_keys there and on its bastions.
/// For any number of threads. `tag` tells the key from all others.
store::host_access authorize_keeper(const store::location& where, gate_link& store_gate,
                                    const hostfiles::host& host, const std::string& tag,
                                    const user_wishes& user);

void revoke_keeper(const store::location& where, const hostfiles::host& host,
                   const std::string& tag, const user_wishes& user);

std::string keeper_key_tag(const std::string& store_id, const std::string& host);

}  // namespace faust::deploy
