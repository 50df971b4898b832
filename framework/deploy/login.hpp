#pragma once

#include <functional>

#include "advert/deployments.hpp"
#include "framework/deploy/ssh/ssh.hpp"
#include "hostfiles/description.hpp"

// From a host's description to the way of logging in there.
namespace faust::deploy {

/// What the user who is at the terminal has said, or can be asked.
struct user_wishes {
  std::vector<std::string> accepted_keys;  // fingerprints of host keys
  /// Whether the store's host may have a key for these hosts.
  std::function<bool(const std::vector<std::string>&)> allows_keeper_key = [](const auto&) {
    return false;
  };
  std::function<void(const std::string&)> tell = [](const auto&) {};
};

/// This process's own way in, for a keeper on this machine to use.
store::host_access own_access();
/// The way for a keeper whose key can only run the gate.
store::host_access restricted_access(const std::vector<ssh::hop>& route,
                                     const std::string& key_file);
bool is_restricted(const store::host_access& access);

ssh::destination destination_of(const hostfiles::host& host, const store::host_access& access,
                                const store::location& where);
std::filesystem::path control_folder(const store::location& where);

/// Calls `action`. If that needs a second factor, lets the user log in, and calls it again.
void with_login(const ssh::destination& target, const user_wishes& user,
                const std::function<void()>& action);

std::string keeper_name(const store::location& where);
std::string xml_of(const hostfiles::host& host);
hostfiles::host host_in(const std::string& xml);

}  // namespace faust::deploy
