#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "advert/descriptor.hpp"

// Where an agent takes connections from others, as text: its port, its network, its addresses.
namespace faust::agent {

inline constexpr const char* no_endpoint = "-";

struct listening_socket {
  store::descriptor socket;
  std::string endpoint;
};

/// On any free port for 0. Throws error.
listening_socket listen_for_peers(int port);

/// Tries all the addresses at once. Returns the connections made by the time that the first was.
std::vector<store::descriptor> connect_to(const std::string& endpoint,
                                          std::chrono::milliseconds patience);

}  // namespace faust::agent
