#pragma once

#include <chrono>
#include <span>

#include "framework/deploy/ssh/ssh.hpp"

namespace faust::ssh {

using deadline = std::chrono::steady_clock::time_point;
inline constexpr std::chrono::seconds patience_per_leg{15};

/// How to log in to one machine on the way, as the user's configuration has it.
struct leg {
  destination own;   // its `host` is the bare name that the configuration knows
  std::string goal;  // the name of the way's last machine
  bool is_bastion = true;
  hop plain;            // with keys only if `pinned`
  bool pinned = false;  // it comes from a route, so no file of the user's counts

  std::string key_name;                  // in known_hosts
  std::vector<std::string> known_hosts;  // new keys go to the first
  std::vector<std::string> global_known_hosts;
  std::vector<std::string> identities;  // those that exist
  bool identities_only = false;
  std::string agent_socket;
  std::string ciphers;
  std::string proxy_command;
  std::string users_master;  // the configured ControlPath
  bool gssapi = false;
  bool needs_system_ssh = false;
  std::vector<std::string> overrides;  // of settings that would keep ssh from running a command
};

/// Bastions first. The last leg is the machine in question.
using way = std::span<const leg>;

std::vector<leg> legs_to(const destination& where);

/// "gate", or "gate (on the way to node1)".
std::string describe(const leg& machine);

}  // namespace faust::ssh
