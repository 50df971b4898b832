#include "framework/deploy/ssh/masters.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "advert/location.hpp"
#include "framework/deploy/ssh/sockets.hpp"

namespace faust::ssh {

// ssh first binds to a name that is 17 characters longer. The padding asks for room for that.
std::filesystem::path socket_folder(const std::filesystem::path& control_folder) {
  const auto whole = std::filesystem::absolute(control_folder);
  const auto padded = whole / "./././././././././././.";
  const auto usable = store::usable_socket_folder(padded);
  return usable == padded ? whole : usable;
}

// A route's key may be restricted, so it shares no login with the user's own keys.
std::string own_master(way legs) {
  std::string identity = store::machine_name();
  for (const leg& machine : legs) {
    identity += fmt::format(" {}@{}:{} {} {}", machine.plain.user, machine.plain.host,
                            machine.plain.port, machine.proxy_command, machine.pinned);
  }
  // FNV-1a, which is the same in every build.
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char c : identity) hash = (hash ^ c) * 0x100000001b3;
  return socket_folder(legs.back().own.control_folder) / fmt::format("{:016x}", hash);
}

std::string live_master(way legs) {
  const leg& machine = legs.back();
  if (::access(machine.own.control_folder.c_str(), F_OK) == 0) {
    if (std::string ours = own_master(legs); connect_to_local(ours)) return ours;
  }
  return connect_to_local(machine.users_master) ? machine.users_master : "";
}

}  // namespace faust::ssh
