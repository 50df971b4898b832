#pragma once

#include "framework/deploy/ssh/leg.hpp"

// The sockets of OpenSSH's ControlMaster.
namespace faust::ssh {

/// The control folder, by a path short enough for sockets.
std::filesystem::path socket_folder(const std::filesystem::path& control_folder);
/// Where log_in() links to the master for the way's last machine.
std::string own_master(way legs);
/// Ours or the user's, whichever is alive; or nothing.
std::string live_master(way legs);

}  // namespace faust::ssh
