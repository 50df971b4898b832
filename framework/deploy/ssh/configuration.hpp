#pragma once

#include <map>

#include "framework/deploy/ssh/ssh.hpp"

namespace faust::ssh {

/// What ~/.ssh/config says of one host, under the names that `ssh -G` prints.
class configuration {
 public:
  /// Asks the system's ssh, or failing that libssh, which knows fewer settings.
  explicit configuration(const destination& where);

  /// Empty if it is not set, or is "none".
  [[nodiscard]] std::string get(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> all(const std::string& name) const;

 private:
  void ask_ssh(const destination& where);
  void ask_libssh(const destination& where);

  std::multimap<std::string, std::string> values_;
};

/// Empty if there is none that this user can run.
std::string system_ssh();
/// The start of a command line by which it reads the right configuration for that host.
std::vector<std::string> ssh_line_for(const destination& where);

/// $HOME, or else the password file's.
std::string home_folder();
/// Moves a path to $HOME from the password file's home, which is all that ssh knows.
std::string rehomed(const std::string& path);
std::string local_user();

}  // namespace faust::ssh
