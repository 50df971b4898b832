#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "advert/descriptor.hpp"

// Where an agent takes connections from others, as text: its port, its network, its addresses.
namespace faust::peer {

struct listening_socket {
  store::descriptor socket;
  std::string endpoint = "-";  // for no socket
  std::string problem = {};
};

/// The last two parts.
std::string own_network_and_addresses();

/// On any free port if none is given. There is no socket for port 0, or if the port is taken.
listening_socket listen_on(std::optional<int> port);

/// Tries all the addresses at once. Returns the connections made by the time that the first was.
std::vector<store::descriptor> connect_to(const std::string& endpoint,
                                          std::chrono::milliseconds patience);

}  // namespace faust::peer
