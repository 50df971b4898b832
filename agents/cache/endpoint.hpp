#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "advert/descriptor.hpp"

// Where an agent takes connections from others, as text: its port, its network, its addresses.
namespace faust::agent {

struct listening_socket {
  store::descriptor socket;
  std::string endpoint = "-";  // for no socket
};

/// The last two parts.
std::string own_network_and_addresses();

/// On any free port if none is given. There is no socket for port 0, or if the port is taken,
/// which is logged unless it `may_be_taken`.
listening_socket listen_for_peers(std::optional<int> port, bool may_be_taken = false);

/// Tries all the addresses at once. Returns the connections made by the time that the first was.
std::vector<store::descriptor> connect_to(const std::string& endpoint,
                                          std::chrono::milliseconds patience);

}  // namespace faust::agent
