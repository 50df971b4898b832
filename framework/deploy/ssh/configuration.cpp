#include "framework/deploy/ssh/configuration.hpp"

#include <fmt/core.h>
#include <libssh/libssh.h>
#include <pwd.h>
#include <unistd.h>

#include <array>

#include "advert/process.hpp"
#include "framework/deploy/programs.hpp"
#include "framework/deploy/ssh/child.hpp"
#include "framework/formats/shell_words.hpp"
#include "framework/formats/text.hpp"

namespace faust::ssh {
namespace {

struct account {
  std::string name;
  std::string home;
};

account own_account() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> room;
  ::getpwuid_r(::getuid(), &entry, room.data(), room.size(), &found);
  return found == nullptr ? account{} : account{entry.pw_name, entry.pw_dir};
}

std::string config_file() {
  const std::string file = home_folder() + "/.ssh/config";
  return ::access(file.c_str(), F_OK) == 0 ? file : "/dev/null";
}

// libssh turns ProxyJump into "ssh [-l USER] [-p PORT] [-J OTHERS] -W [%h]:%p HOST".
std::string jumps_in(const std::string& proxy_command) {
  if (!proxy_command.starts_with("ssh ")) return "";
  const auto words = formats::split_words(proxy_command);
  if (words.size() % 2 != 0) return "";
  std::map<std::string, std::string> flags;
  for (std::size_t n = 1; n + 1 < words.size(); n += 2) flags[words[n]] = words[n + 1];
  const auto take = [&](const char* flag, const char* before, const char* after) {
    const auto found = flags.extract(flag);
    return found ? before + found.mapped() + after : "";
  };
  if (take("-W", "", "").empty()) return "";
  std::string jumps = take("-J", "", ",");
  jumps += take("-l", "", "@") + words.back();
  jumps += take("-p", ":", "");
  return flags.empty() ? jumps : "";
}

}  // namespace

std::string home_folder() {
  const auto chosen = store::environment_variable("HOME");
  return chosen ? *chosen : own_account().home;
}

std::string rehomed(const std::string& path) {
  const std::string home = home_folder();
  const std::string listed = own_account().home;
  if (listed.empty() || path.starts_with(home + "/") || !path.starts_with(listed + "/"))
    return path;
  return home + path.substr(listed.size());
}

std::string local_user() {
  const std::string name = own_account().name;
  return name.empty() ? store::environment_variable("USER").value_or("") : name;
}

// OpenSSH refuses a user who is not in the password file.
std::string system_ssh() { return own_account().name.empty() ? "" : deploy::find_on_path("ssh"); }

std::vector<std::string> ssh_line_for(const destination& where) {
  std::vector<std::string> line{system_ssh()};
  if (!where.route.empty()) {
    line.insert(line.end(), {"-F", "/dev/null"});
  } else if (home_folder() != own_account().home) {
    line.insert(line.end(), {"-F", config_file()});
  }
  if (!where.user.empty()) line.insert(line.end(), {"-l", where.user});
  if (where.port) line.insert(line.end(), {"-p", std::to_string(*where.port)});
  return line;
}

configuration::configuration(const destination& where) {
  system_ssh().empty() ? ask_libssh(where) : ask_ssh(where);
}

std::string configuration::get(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() || found->second == "none" ? "" : found->second;
}

std::vector<std::string> configuration::all(const std::string& name) const {
  std::vector<std::string> found;
  for (auto [at, end] = values_.equal_range(name); at != end; ++at) found.push_back(at->second);
  return found;
}

void configuration::ask_ssh(const destination& where) {
  auto line = ssh_line_for(where);
  line.insert(line.end(), {"-G", "-T", "--", where.host});
  const auto [output, errors] = output_of(line);
  for (const auto setting : formats::split(output, '\n')) {
    const auto gap = setting.find(' ');
    if (gap != std::string_view::npos)
      values_.emplace(setting.substr(0, gap), setting.substr(gap + 1));
  }
  if (get("hostname").empty()) {
    throw failure(failure::kind::refused,
                  fmt::format("{0}: ssh cannot work out its settings: {1}; check with `ssh -G {0}`",
                              where.host, formats::printable(formats::trimmed(errors), 400)));
  }
}

void configuration::ask_libssh(const destination& where) {
  const std::unique_ptr<ssh_session_struct, decltype(&ssh_free)> owner(ssh_new(), ssh_free);
  auto* const session = owner.get();
  ssh_options_set(session, SSH_OPTIONS_SSH_DIR, (home_folder() + "/.ssh").c_str());
  ssh_options_set(session, SSH_OPTIONS_HOST, where.host.c_str());
  if (!where.user.empty()) ssh_options_set(session, SSH_OPTIONS_USER, where.user.c_str());
  if (ssh_options_parse_config(session, config_file().c_str()) != 0) {
    throw failure(failure::kind::refused,
                  fmt::format("{}: cannot read {}: {}; mend it, or install OpenSSH's client",
                              where.host, config_file(), ssh_get_error(session)));
  }
  const auto option = [&](ssh_options_e which, const std::string& otherwise) {
    char* text = nullptr;
    std::string value = ssh_options_get(session, which, &text) == SSH_OK ? text : otherwise;
    ssh_string_free_char(text);
    // To libssh, %d is ~/.ssh.
    return value.starts_with("%d/") ? "~/.ssh" + value.substr(2) : value;
  };
  unsigned port = 22;
  ssh_options_get_port(session, &port);
  const std::string proxy = option(SSH_OPTIONS_PROXYCOMMAND, "");
  const std::string jumps = jumps_in(proxy);
  values_ = {{"hostname", option(SSH_OPTIONS_HOST, where.host)},
             {"user", where.user.empty() ? option(SSH_OPTIONS_USER, local_user()) : where.user},
             {"port", std::to_string(where.port.value_or(port))},
             {"userknownhostsfile", option(SSH_OPTIONS_KNOWNHOSTS, "")},
             {"globalknownhostsfile", "/etc/ssh/ssh_known_hosts"},
             {"proxyjump", jumps},
             {"proxycommand", jumps.empty() ? proxy : ""},
             {"identityfile", option(SSH_OPTIONS_IDENTITY, "")}};
  for (const char* type : {"ed25519", "ecdsa", "rsa"})
    values_.emplace("identityfile", fmt::format("~/.ssh/id_{}", type));
}

}  // namespace faust::ssh
