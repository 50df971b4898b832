#include "framework/deploy/ssh/leg.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "advert/descriptor.hpp"
#include "advert/location.hpp"
#include "advert/process.hpp"
#include "framework/deploy/ssh/configuration.hpp"
#include "framework/deploy/ssh/keys.hpp"
#include "framework/formats/text.hpp"

namespace faust::ssh {
namespace {

constexpr int most_legs = 10;

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

// A name ends up in the shell line of a ProxyCommand, and in ssh's arguments.
void check_name(const std::string& name, std::string_view role) {
  const auto odd = [](unsigned char c) {
    return c <= ' ' ||
           std::string_view("'\"`$;&|<>(){},").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (name.empty() || name.starts_with('-') || std::ranges::any_of(name, odd)) {
    throw failure(failure::kind::refused,
                  fmt::format("{} cannot name a {}; write [USER@]HOST[:PORT]",
                              formats::in_quotes(name), role));
  }
}

// From [ssh://][USER@]HOST[:PORT].
destination taken_apart(destination where) {
  std::string& name = where.host;
  if (name.starts_with("ssh://")) name.erase(0, 6);
  if (const auto at = name.rfind('@'); at != std::string::npos) {
    if (where.user.empty()) where.user = name.substr(0, at);
    name.erase(0, at + 1);
  }
  const auto colon = name.rfind(':');
  if (colon != std::string::npos && (name.find(':') == colon || name[colon - 1] == ']') &&
      name.size() - colon <= 6 && formats::is_digits(name.substr(colon + 1))) {
    if (!where.port) where.port = std::stoi(name.substr(colon + 1));
    name.erase(colon);
  }
  if (name.starts_with('[') && name.ends_with(']')) name = name.substr(1, name.size() - 2);
  check_name(name, "host");
  if (!where.user.empty()) check_name(where.user, "user");
  return where;
}

std::string with_tokens(std::string_view text, const leg& machine) {
  std::string result;
  for (std::size_t n = 0; n < text.size(); ++n) {
    if (text[n] != '%' || n + 1 == text.size()) {
      result += text[n];
      continue;
    }
    switch (text[++n]) {
      case '%':
        result += '%';
        break;
      case 'd':
        result += home_folder();
        break;
      case 'h':
        result += machine.plain.host;
        break;
      case 'i':
        result += std::to_string(::getuid());
        break;
      case 'l':
        result += store::machine_name();
        break;
      case 'n':
        result += machine.own.host;
        break;
      case 'p':
        result += std::to_string(machine.plain.port);
        break;
      case 'r':
        result += machine.plain.user;
        break;
      case 'u':
        result += local_user();
        break;
      default:
        result += text.substr(n - 1, 2);
    }
  }
  return result;
}

std::string at_home(const std::string& path) {
  return path.starts_with("~/") ? home_folder() + path.substr(1) : path;
}

std::string with_variables(std::string text) {
  for (std::size_t start = 0; (start = text.find("${", start)) != std::string::npos;) {
    const auto end = text.find('}', start);
    if (end == std::string::npos) break;
    const std::string name = text.substr(start + 2, end - start - 2);
    const std::string value = store::environment_variable(name.c_str()).value_or("");
    text.replace(start, end - start + 1, value);
    start += value.size();
  }
  return text;
}

// ssh prints them with spaces between and no quotes, though a path may have spaces too.
std::vector<std::string> paths_in(const std::string& list) {
  std::vector<std::string> paths;
  for (const auto word : formats::split(list, ' ')) {
    if (paths.empty() || word.starts_with('/') || word.starts_with('~')) {
      paths.push_back(at_home(std::string(word)));
    } else {
      paths.back().append(" ").append(word);
    }
  }
  std::erase_if(paths, [](const auto& path) { return path.empty() || path == "/dev/null"; });
  return paths;
}

std::string key_name_of(const hop& plain) {
  const std::string host = formats::lower_case(plain.host);
  return plain.port == 22 ? host : fmt::format("[{}]:{}", host, plain.port);
}

std::string fastest_first(const std::string& allowed) {
  std::vector<std::string> ciphers;
  for (const auto name : formats::split(allowed, ',')) ciphers.emplace_back(name);
  std::stable_partition(ciphers.begin(), ciphers.end(), [](const std::string& name) {
    return name.find("-gcm") != std::string::npos;
  });
  return formats::joined(ciphers, ",");
}

void find_known_hosts(leg& machine, const configuration& settings) {
  const std::string alias = settings.get("hostkeyalias");
  machine.key_name = alias.empty() ? key_name_of(machine.plain) : alias;
  machine.global_known_hosts = paths_in(settings.get("globalknownhostsfile"));
  if (!machine.own.known_hosts.empty()) {
    machine.known_hosts = {at_home(machine.own.known_hosts)};
    return;
  }
  for (const auto& path : paths_in(settings.get("userknownhostsfile")))
    machine.known_hosts.push_back(rehomed(path));
  if (machine.known_hosts.empty()) machine.known_hosts = {at_home("~/.ssh/known_hosts")};
}

std::string agent_for(const destination& where, const configuration& settings) {
  if (!where.agent_socket.empty()) return where.agent_socket;
  const auto chosen = settings.all("identityagent");
  const std::string name = chosen.empty() ? "SSH_AUTH_SOCK" : chosen.front();
  if (name == "SSH_AUTH_SOCK" || name.starts_with('$'))
    return store::environment_variable(name.c_str() + (name[0] == '$' ? 1 : 0)).value_or("");
  return name == "none" ? "" : rehomed(at_home(name));
}

void find_identities(leg& machine, const configuration& settings) {
  machine.agent_socket = agent_for(machine.own, settings);
  machine.identities_only =
      !machine.own.identity.empty() || settings.get("identitiesonly") == "yes";
  if (!machine.own.identity.empty()) {
    machine.identities = {at_home(machine.own.identity)};
    return;
  }
  for (const auto& name : settings.all("identityfile")) {
    const std::string path = at_home(with_variables(with_tokens(name, machine)));
    if ((exists(path) || exists(path + ".pub")) &&
        std::ranges::count(machine.identities, path) == 0)
      machine.identities.push_back(path);
  }
}

bool exceeds_libssh(const leg& machine, const configuration& settings) {
  for (const char* name : {"certificatefile", "pkcs11provider", "knownhostscommand",
                           "revokedhostkeys", "bindaddress", "bindinterface"}) {
    if (!settings.get(name).empty()) return true;
  }
  // libssh cannot pick among an agent's keys.
  const bool picks = machine.identities_only && !machine.agent_socket.empty();
  return !machine.proxy_command.empty() || settings.get("hostbasedauthentication") == "yes" ||
         std::ranges::any_of(machine.identities, [&](const std::string& path) {
           return exists(path + "-cert.pub") ||
                  store::read_file(path + ".pub").value_or("").starts_with("sk-") ||
                  (picks && !load_key(path));
         });
}

// Each is named only where it is set, since an older ssh does not know it.
std::vector<std::string> overrides_for(const configuration& settings) {
  std::vector<std::string> overrides;
  for (const auto& [name, harmless] : {std::pair{"remotecommand", "none"},
                                       {"sessiontype", "default"},
                                       {"stdinnull", "no"},
                                       {"forkafterauthentication", "no"}}) {
    for (const auto& value : settings.all(name))
      if (value != harmless) overrides.push_back(fmt::format("{}={}", name, harmless));
  }
  return overrides;
}

leg configured_leg(const destination& where, const configuration& settings) {
  leg machine;
  machine.own = where;
  machine.plain = {
      settings.get("hostname"), std::stoi(settings.get("port")), settings.get("user"), {}};
  find_known_hosts(machine, settings);
  find_identities(machine, settings);
  machine.ciphers = fastest_first(settings.get("ciphers"));
  if (!where.jumps) machine.proxy_command = with_tokens(settings.get("proxycommand"), machine);
  machine.users_master = settings.get("controlpath");
  machine.gssapi = settings.get("gssapiauthentication") == "yes";
  machine.needs_system_ssh = exceeds_libssh(machine, settings);
  machine.overrides = overrides_for(settings);
  return machine;
}

// As with ssh, the user, port and identity that were given are for the last machine alone.
destination last_bastion(const destination& where, const std::string& jumps) {
  destination bastion;
  const auto comma = jumps.rfind(',');
  bastion.host = jumps.substr(comma + 1);
  if (comma != std::string::npos) bastion.jumps = jumps.substr(0, comma);
  bastion.known_hosts = where.known_hosts;
  bastion.agent_socket = where.agent_socket;
  bastion.through = where.through;
  bastion.control_folder = where.control_folder;
  return taken_apart(bastion);
}

std::vector<leg> configured_legs(const destination& where) {
  std::vector<leg> legs;
  for (destination next = taken_apart(where); legs.size() < most_legs;) {
    const configuration settings(next);
    legs.insert(legs.begin(), configured_leg(next, settings));
    const auto jumps = with_tokens(next.jumps.value_or(settings.get("proxyjump")), legs.front());
    if (jumps.empty()) return legs;
    next = last_bastion(next, jumps);
  }
  throw failure(failure::kind::refused,
                fmt::format("{}: ProxyJump goes round in a circle; in ~/.ssh/config, give the "
                            "bastion \"ProxyJump none\"",
                            where.host));
}

std::vector<leg> pinned_legs(const destination& where) {
  std::vector<leg> legs;
  for (const hop& plain : where.route) {
    check_name(plain.host, "host");
    check_name(plain.user, "user");
    leg& machine = legs.emplace_back();
    machine.own = where;
    machine.own.route.resize(legs.size());
    machine.own.host = plain.host;
    machine.own.user = plain.user;
    machine.own.port = plain.port;
    machine.plain = plain;
    machine.pinned = true;
    machine.key_name = key_name_of(plain);
    machine.identities = {where.identity};
    machine.identities_only = true;
  }
  return legs;
}

}  // namespace

std::vector<leg> legs_to(const destination& where) {
  auto legs = where.route.empty() ? configured_legs(where) : pinned_legs(where);
  for (leg& machine : legs) machine.goal = where.host.empty() ? legs.back().own.host : where.host;
  legs.back().is_bastion = false;
  return legs;
}

std::string describe(const leg& machine) {
  return machine.is_bastion ? fmt::format("{} (on the way to {})", machine.own.host, machine.goal)
                            : machine.goal;
}

}  // namespace faust::ssh
