#pragma once

#include "agents/log.hpp"
#include "framework/peer/endpoint.hpp"

namespace faust::agent {

using peer::listening_socket;

/// A port that is taken is logged, unless it `may_be_taken`.
inline listening_socket listen_for_peers(std::optional<int> port, bool may_be_taken = false) {
  auto opened = peer::listen_on(port);
  if (!opened.problem.empty() && !may_be_taken)
    log::warn(opened.problem + "; this host's files go through the store");
  return opened;
}

}  // namespace faust::agent
