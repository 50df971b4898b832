#include "framework/deploy/login.hpp"

#include <fmt/core.h>

#include <mutex>

#include "advert/process.hpp"
#include "framework/formats/text.hpp"
#include "hostfiles/host_file.hpp"

namespace faust::deploy {

store::host_access own_access() {
  return {{"agent_socket", store::environment_variable("SSH_AUTH_SOCK").value_or("")}};
}

// A line for each hop, with tabs between its host, port, user and keys.
store::host_access restricted_access(const std::vector<ssh::hop>& route,
                                     const std::string& key_file) {
  std::vector<std::string> lines;
  lines.reserve(route.size());
  for (const auto& [host, port, user, keys] : route)
    lines.push_back(fmt::format("{}\t{}\t{}\t{}", host, port, user, formats::joined(keys, "\t")));
  return {{"route", formats::joined(lines, "\n")}, {"key_file", key_file}};
}

bool is_restricted(const store::host_access& access) { return access.contains("route"); }

std::filesystem::path control_folder(const store::location& where) {
  return where.home / "ssh" / store::machine_name();
}

ssh::destination destination_of(const hostfiles::host& host, const store::host_access& access,
                                const store::location& where) {
  using client = ssh::destination::client;
  ssh::destination target;
  target.host = host.url->host;
  if (is_restricted(access)) {
    target.identity = access.at("key_file");
    for (const auto line : formats::split(access.at("route"), '\n')) {
      const auto fields = formats::split(line, '\t');
      target.route.push_back({std::string(fields.at(0)),
                              std::stoi(std::string(fields.at(1))),
                              std::string(fields.at(2)),
                              {fields.begin() + 3, fields.end()}});
    }
    return target;
  }
  target.user = host.url->user;
  target.port = host.url->port;
  target.identity = host.identity;
  target.known_hosts = host.known_hosts;
  target.through = host.ssh == "system"   ? client::system
                   : host.ssh == "libssh" ? client::libssh
                                          : client::automatic;
  target.control_folder = control_folder(where);
  if (access.contains("agent_socket")) target.agent_socket = access.at("agent_socket");
  return target;
}

void with_login(const ssh::destination& target, const user_wishes& user,
                const std::function<void()>& action) {
  static std::mutex one_question_at_a_time;
  if (!user.accepted_keys.empty()) {
    const std::lock_guard lock(one_question_at_a_time);
    ssh::accept_host_keys(target, user.accepted_keys);
  }
  ssh::renew_login(target);
  try {
    return action();
  } catch (const ssh::failure& problem) {
    if (problem.what_kind != ssh::failure::kind::needs_login) throw;
    const std::lock_guard lock(one_question_at_a_time);
    ssh::log_in(target);
  }
  action();
}

std::string keeper_name(const store::location& where) {
  return store::machine_name() + ":" + formats::printable(where.home.native());
}

std::string xml_of(const hostfiles::host& host) { return hostfiles::to_xml({{host}, {}, {}, {}}); }

hostfiles::host host_in(const std::string& xml) {
  return hostfiles::parse_host_file(xml, "a stored description").hosts.at(0);
}

}  // namespace faust::deploy
