#include "framework/deploy/ssh/host_keys.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <fnmatch.h>
#include <sys/file.h>

#include <algorithm>
#include <mutex>
#include <sstream>

#include "advert/descriptor.hpp"
#include "framework/deploy/ssh/keys.hpp"
#include "framework/formats/shell_words.hpp"
#include "framework/formats/text.hpp"

namespace faust::ssh {
namespace {

bool has(const std::vector<std::string>& keys, const std::string& key) {
  return std::ranges::find(keys, key) != keys.end();
}

bool matches_hash(const std::string& name, const std::string& hash, const std::string& key) {
  static std::mutex strtok_in_libssh;
  const std::scoped_lock lock(strtok_in_libssh);
  ssh_knownhosts_entry* entry = nullptr;
  const int outcome = ssh_known_hosts_parse_line(name.c_str(), (hash + " " + key).c_str(), &entry);
  ssh_knownhosts_entry_free(entry);
  return outcome == SSH_OK;
}

bool matches(const std::string& name, const std::string& patterns, const std::string& key) {
  if (patterns.starts_with('|')) return matches_hash(name, patterns, key);
  bool found = false;
  for (const auto pattern : formats::split(patterns, ',')) {
    const bool negated = pattern.starts_with('!');
    std::string glob;
    for (const char c : pattern.substr(negated ? 1 : 0)) glob.append(c == '[' ? "\\" : "") += c;
    if (::fnmatch(glob.c_str(), name.c_str(), FNM_CASEFOLD) != 0) continue;
    if (negated) return false;
    found = true;
  }
  return found;
}

}  // namespace

known_keys::known_keys(const leg& machine) : machine_(machine), trusted_(machine.plain.host_keys) {
  for (const auto& file : machine.known_hosts) read(file);
  for (const auto& file : machine.global_known_hosts) read(file);
}

void known_keys::read(const std::string& file) {
  const std::string content = store::read_file(file).value_or("");
  for (const auto line : formats::split(content, '\n')) {
    std::istringstream words{std::string(line)};
    std::string marker;
    std::string names;
    std::string key;
    std::string base64;
    words >> names;
    if (names.starts_with('@')) marker = names, words >> names;
    if (!(words >> key >> base64) || names.starts_with('#')) continue;
    key.append(" ").append(base64);
    if (!matches(machine_.key_name, names, key)) {
      // ssh trusts a machine's key on any port, until one is recorded for that port.
      if (marker.empty() && machine_.key_name.starts_with('[') &&
          matches(machine_.plain.host, names, key))
        for_default_port_.push_back(key);
    } else if (marker == "@revoked") {
      revoked_.push_back(key);
    } else if (marker == "@cert-authority") {
      has_authority_ = true;
    } else if (marker.empty() && !has(trusted_, key)) {
      if (trusted_.empty()) file_ = file;
      trusted_.push_back(key);
    }
  }
  std::erase_if(trusted_, [&](const std::string& key) { return has(revoked_, key); });
}

bool known_keys::is_new(const std::string& key) const {
  return !machine_.pinned && trusted_.empty() && !has(revoked_, key);
}

void known_keys::check(const std::string& key) const {
  if (has(trusted_, key) || (is_new(key) && has(for_default_port_, key))) return;
  const std::string fingerprint = fingerprint_of(key);
  std::string text;
  if (is_new(key)) {
    text = fmt::format(
        "its host key is not known. If its fingerprint is really {0}, give --accept-key {0} to "
        "`faust host add` or `faust up`, or log in once with ssh",
        fingerprint);
  } else if (has(revoked_, key)) {
    text = fmt::format("its host key, {}, is revoked in known_hosts; ask its administrator",
                       fingerprint);
  } else {
    text = fmt::format(
        "WARNING: its host key has changed, to {}. Someone may be posing as it. If its "
        "administrator confirms the new key, {}",
        fingerprint,
        machine_.pinned ? "add the host again"
                        : fmt::format("forget the old one with `{}` and add the host again",
                                      formats::quote_words(
                                          {"ssh-keygen", "-R", machine_.key_name, "-f", file_})));
  }
  throw failure(failure::kind::host_key, describe(machine_) + ": " + text);
}

void remember_key(const leg& machine, const std::string& key) {
  const std::filesystem::path path = machine.known_hosts.front();
  store::make_private_folder(path.parent_path());
  if (const auto file = store::descriptor::open(path, O_RDWR | O_CREAT | O_APPEND)) {
    ::flock(file.get(), LOCK_EX);
    if (!known_keys(machine).is_new(key)) return;
    const std::string before = file.read_to_end();
    const std::string line = fmt::format(
        "{}{} {}\n", before.empty() || before.ends_with('\n') ? "" : "\n", machine.key_name, key);
    if (file.write(line) == line.size()) return;
  }
  throw failure(failure::kind::host_key,
                fmt::format("{}: cannot add its key to {}: {}", describe(machine), path.string(),
                            store::system_message()));
}

}  // namespace faust::ssh
