#include "framework/deploy/keeper_key.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "framework/formats/shell_words.hpp"
#include "framework/formats/text.hpp"

namespace faust::deploy {
namespace {

// Hosts may share a home folder, and so the file.
std::mutex one_edit_at_a_time;

constexpr std::string_view edit_script = R"sh({
umask 077; keys=$HOME/.ssh/authorized_keys
mkdir -p "$HOME/.ssh" && touch "$keys" || exit
if [ -z "$line" ] || ! grep -qxF -e "$line" "$keys"; then
  if grep -qF -e "$tag" "$keys"; then
    grep -vF -e "$tag" "$keys" >"$keys.$$"; [ $? -le 1 ] && mv "$keys.$$" "$keys" || exit
  fi
  [ -z "$(tail -c 1 "$keys")" ] || echo >>"$keys"
  [ -z "$line" ] || printf '%s\n' "$line" >>"$keys" || exit
fi
echo faust-keys-edited; exit
}
)sh";

// Replaces the lines that have the tag.
void edit_keys(const ssh::destination& target, const std::string& tag, const std::string& line,
               const user_wishes& user) {
  const auto script = fmt::format("tag={} line={}; {}", formats::quote_words({tag}),
                                  formats::quote_words({line}), edit_script);
  with_login(target, user, [&] {
    const ssh::command shell(target, landing_command);
    const timeval patience{30, 0};
    ::setsockopt(shell.stream(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    ::send(shell.stream(), script.data(), script.size(), MSG_NOSIGNAL);
    if (store::descriptor(::dup(shell.stream())).read_to_end().find("faust-keys-edited") ==
        std::string::npos) {
      throw error(fmt::format("cannot change ~/.ssh/authorized_keys on {}: {}", target.host,
                              formats::printable(formats::trimmed(shell.errors()), 300)));
    }
  });
}

// The store's host need not go through itself, nor through what lies before it.
std::vector<ssh::resolved_hop> route_from_store(const store::location& where,
                                                const hostfiles::host& host) {
  auto route = ssh::route_to(destination_of(host, own_access(), where));
  const auto store =
      ssh::route_to(destination_of(store_host::load(where).host, own_access(), where)).back().plain;
  const auto itself = std::find_if(route.begin(), route.end() - 1, [&](const auto& hop) {
    return hop.plain.host == store.host && hop.plain.port == store.port;
  });
  if (itself != route.end() - 1) route.erase(route.begin(), itself + 1);
  return route;
}

// One line serves every hop, since they may all read the same file.
std::string key_line(const std::vector<ssh::hop>& route, const landed& agent,
                     const std::string& key, const std::string& tag) {
  std::string line = "restrict,";
  if (route.size() > 1) line += R"(port-forwarding,permitlisten="localhost:1",)";
  for (auto next = route.begin() + 1; next != route.end(); ++next) {
    const bool is_ipv6 = next->host.find(':') != std::string::npos;
    line += fmt::format(R"(permitopen="{}:{}",)", is_ipv6 ? "[" + next->host + "]" : next->host,
                        next->port);
  }
  const auto command = "exec " + formats::quote_words({"env", "FAUST_HOME=" + agent.folder,
                                                       agent.program, "--gate"});
  if (formats::printable(command) != command || command.find_first_of("\"!") != std::string::npos)
    throw error(
        "the path of its folder cannot stand in authorized_keys; give the host another `folder`");
  return fmt::format(R"({}command="{}" {} {})", line, command, key, tag);
}

}  // namespace

std::string keeper_key_tag(const std::string& store_id, const std::string& host) {
  return fmt::format("faust-keeper/{}/{}/", store_id, host);
}

store::host_access authorize_keeper(const store::location& where, gate_link& store_gate,
                                    const hostfiles::host& host, const std::string& tag,
                                    const user_wishes& user) {
  const auto agent = visit_gate({where, host, own_access()}, user)->installation();
  const auto hops = route_from_store(where, host);
  std::vector<ssh::hop> route(hops.size());
  std::ranges::transform(hops, route.begin(), &ssh::resolved_hop::plain);

  const std::lock_guard lock(one_edit_at_a_time);
  const auto key = store_gate.ask({"key", host.name});
  const auto line = key_line(route, agent, key.at(1), tag);
  for (const auto& hop : hops) edit_keys(hop.own, tag, line, user);
  return restricted_access(route, key.at(0));
}

void revoke_keeper(const store::location& where, const hostfiles::host& host,
                   const std::string& tag, const user_wishes& user) {
  const std::lock_guard lock(one_edit_at_a_time);
  for (const auto& hop : route_from_store(where, host)) edit_keys(hop.own, tag, "", user);
}

}  // namespace faust::deploy
