#include "framework/deploy/ssh/failures.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "framework/deploy/ssh/keys.hpp"
#include "framework/formats/text.hpp"

namespace faust::ssh {
namespace {

bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string keys_tried(const leg& machine) {
  std::vector<std::string> keys;
  for (const auto& file : machine.identities)
    keys.push_back(::access(file.c_str(), R_OK) == 0 ? file : file + ", which cannot be read");
  if (!machine.agent_socket.empty() && !machine.identities_only) keys.emplace_back("ssh-agent");
  return keys.empty() ? "there is none here" : "tried " + formats::joined(keys, ", ");
}

}  // namespace

failure unreachable(const leg& machine, std::string_view cause) {
  return {failure::kind::unreachable,
          fmt::format(
              "{}: cannot connect to {} port {}: {}; check that it is up, and that `ssh {}` "
              "works",
              describe(machine), machine.plain.host, machine.plain.port, cause, machine.own.host)};
}

failure not_let_in(const leg& machine, bool would_ask) {
  const std::string way_out = "run `faust up` in a terminal";
  if (const auto locked = std::ranges::find_if(machine.identities, is_locked);
      locked != machine.identities.end() && !would_ask) {
    return {failure::kind::needs_login,
            fmt::format("{}: the key {} needs its passphrase; load it with ssh-add, or {}",
                        describe(machine), *locked, way_out)};
  }
  if (would_ask) {
    return {failure::kind::needs_login,
            fmt::format("{}: needs login, as it wants a password or second factor for {}; {}",
                        describe(machine), machine.plain.user, way_out)};
  }
  return {
      failure::kind::refused,
      fmt::format("{0}: it took no key for {1} ({2}); check the user's name, or install a key "
                  "with `ssh-copy-id {1}@{3}`",
                  describe(machine), machine.plain.user, keys_tried(machine), machine.own.host)};
}

failure not_forwarded(const leg& bastion, const leg& next) {
  return {
      failure::kind::refused,
      fmt::format("{}: it does not allow forwarding to {} port {}; see AllowTcpForwarding in its "
                  "sshd_config, and the key's options in authorized_keys",
                  describe(bastion), next.plain.host, next.plain.port)};
}

std::string gist_of(const std::string& log) {
  std::vector<std::string> lines;
  for (auto line : formats::split(log, '\n')) {
    line = formats::trimmed(line);
    const auto starts = [&](const char* start) { return line.starts_with(start); };
    if (!line.empty() &&
        std::ranges::none_of(
            std::array{"debug", "OpenSSH_", "Authenticated ", "Transferred:", "Bytes per second",
                       "kex_exchange_identification", "Connection closed by UNKNOWN"},
            starts))
      lines.push_back(formats::printable(line, 200));
  }
  if (lines.size() > 3) lines.erase(lines.begin(), lines.end() - 3);
  return formats::joined(lines, "; ");
}

failure failure_in(const std::string& log, way legs, const leg* next) {
  const leg& last = legs.back();
  if (mentions(log, "Host key verification failed")) {
    return {failure::kind::host_key,
            fmt::format("{}: ssh does not trust a host key: {}; see what `ssh {}` says",
                        describe(last), gist_of(log), last.own.host)};
  }
  if (mentions(log, "session request failed: Session open refused"))
    return unreachable(last, "its sshd allows no more sessions on one login (MaxSessions)");
  if (mentions(log, "Stdio forwarding request failed"))
    return unreachable(next == nullptr ? last : *next, "the bastion did not get through");
  if (legs.size() > 1 && mentions(log, "administratively prohibited"))
    return not_forwarded(legs[legs.size() - 2], last);
  if (mentions(log, "Too many authentication failures")) return not_let_in(last, false);
  for (const auto line : formats::split(log, '\n')) {
    if (!mentions(line, "Permission denied (")) continue;
    const auto named = std::ranges::find_if(legs, [&](const leg& machine) {
      return mentions(line, fmt::format("{}@{}:", machine.plain.user, machine.plain.host));
    });
    return not_let_in(named == legs.end() ? last : *named,
                      mentions(line, "password") || mentions(line, "keyboard-interactive"));
  }
  const std::string gist = gist_of(log);
  return unreachable(mentions(log, "ssh: ") ? legs.front() : last,
                     gist.empty() ? "no answer" : gist);
}

}  // namespace faust::ssh
