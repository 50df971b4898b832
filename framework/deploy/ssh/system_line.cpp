#include "framework/deploy/ssh/system_line.hpp"

#include <fmt/core.h>

#include "framework/deploy/programs.hpp"
#include "framework/deploy/ssh/configuration.hpp"
#include "framework/deploy/ssh/masters.hpp"
#include "framework/formats/shell_words.hpp"
#include "framework/formats/text.hpp"

namespace faust::ssh {
namespace {

using words = std::vector<std::string>;

void set(words& line, const words& options) {
  for (const auto& option : options) line.push_back("-o" + option);
}

std::string without_tokens(std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped.append(c == '%' ? 2 : 1, c);
  return escaped;
}

std::string option_value(const words& parts) {
  words quoted;
  for (const auto& part : parts) {
    std::string& text = quoted.emplace_back("\"");
    for (const char c : without_tokens(part)) text.append(c == '"' || c == '\\' ? "\\" : "") += c;
    text += '"';
  }
  return formats::joined(quoted, " ");
}

void set_host_keys(words& line, const leg& machine) {
  set(line, {"StrictHostKeyChecking=yes", "NoHostAuthenticationForLocalhost=no",
             "VerifyHostKeyDNS=no", "UpdateHostKeys=no", "CheckHostIP=no"});
  if (!machine.pinned)
    return set(line, {"UserKnownHostsFile=" + option_value(machine.known_hosts)});
  words printer{"printf", "%s\\n"};
  for (const auto& key : machine.plain.host_keys) printer.push_back(machine.key_name + " " + key);
  set(line, {"UserKnownHostsFile=/dev/null", "GlobalKnownHostsFile=/dev/null",
             "KnownHostsCommand=/usr/bin/env " + option_value(printer)});
}

void set_identities(words& line, const leg& machine) {
  for (const auto& file : machine.identities) set(line, {"IdentityFile=" + option_value({file})});
  if (machine.identities_only) set(line, {"IdentitiesOnly=yes"});
  set(line, {"IdentityAgent=" +
             (machine.agent_socket.empty() ? "none" : option_value({machine.agent_socket}))});
}

words batch_line(way legs, const errand& task, const words& logging);

// ProxyJump would not pass our options on to the bastions.
words common_line(way legs, bool detach_bastions) {
  const leg& machine = legs.back();
  if (system_ssh().empty()) {
    throw failure(failure::kind::refused,
                  describe(machine) + ": this needs the system's ssh; install OpenSSH's client");
  }
  words line = ssh_line_for(machine.own);
  line.insert(line.end(), {"-T", "-a", "-x"});
  set(line, {"ClearAllForwardings=yes", "Tunnel=no", "PermitLocalCommand=no", "EscapeChar=none",
             "ServerAliveInterval=30", "ServerAliveCountMax=10", "ConnectionAttempts=1",
             fmt::format("ConnectTimeout={}", patience_per_leg.count() * legs.size() - 1)});
  set(line, machine.overrides);
  if (!machine.ciphers.empty()) set(line, {"Ciphers=" + machine.ciphers});
  set_host_keys(line, machine);
  set_identities(line, machine);
  if (legs.size() > 1) {
    words proxy = batch_line(legs.first(legs.size() - 1), {"", &machine}, {"-oLogLevel=INFO"});
    // A master leaves the terminal, but its proxy would stay there and die of the next Ctrl-C.
    if (const auto setsid = deploy::find_on_path("setsid"); detach_bastions && !setsid.empty())
      proxy.insert(proxy.begin(), setsid);
    set(line, {"ProxyCommand=" + without_tokens(formats::quote_words(proxy))});
  } else if (machine.own.jumps) {
    set(line, {"ProxyCommand=none"});
  }
  return line;
}

words batch_line(way legs, const errand& task, const words& logging) {
  words line = common_line(legs, false);
  const std::string master = live_master(legs);
  set(line, {"BatchMode=yes", "ControlMaster=no", "ControlPersist=no"});
  line.insert(line.end(), logging.begin(), logging.end());
  line.insert(line.end(), {"-S", master.empty() ? "none" : without_tokens(master)});
  if (task.next != nullptr) {
    const hop& next = task.next->plain;
    line.insert(line.end(), {"-W", fmt::format("[{}]:{}", next.host, next.port)});
  }
  line.insert(line.end(), {"--", legs.back().own.host});
  if (task.next == nullptr) line.push_back(task.line);
  return line;
}

}  // namespace

words line_to_carry(way legs, const errand& task, const std::string& log) {
  return batch_line(legs, task, {"-oLogLevel=DEBUG1", "-E", log});
}

words line_to_log_in(way legs, const std::string& master) {
  words line = common_line(legs, true);
  set(line, {"BatchMode=no", "NumberOfPasswordPrompts=1", "ControlMaster=yes", "ControlPersist=yes",
             "LogLevel=INFO"});
  line.insert(line.end(), {"-f", "-N", "-S", without_tokens(master), "--", legs.back().own.host});
  return line;
}

words line_to_log_out(const std::string& master) {
  return {system_ssh(), "-F", "/dev/null", "-S", without_tokens(master), "-O", "exit", "master"};
}

}  // namespace faust::ssh
