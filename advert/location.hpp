#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "advert/descriptor.hpp"

namespace faust::store {

/// Where the store and this machine's state are.
struct location {
  std::filesystem::path home;
  std::optional<std::string> external;  // a libpq URI, in place of the embedded server
  std::string store_host = {};  // the URL given to `faust up --on`; `external` is then a tunnel

  /// From FAUST_HOME and FAUST_STORE.
  static location from_environment();

  [[nodiscard]] std::string uri() const;
  /// For messages: never holds a password.
  [[nodiscard]] std::string describe() const;

  [[nodiscard]] std::filesystem::path store_folder() const { return home / "store"; }
  /// Holds `url`, and how to log in there.
  [[nodiscard]] std::filesystem::path store_host_folder() const { return home / "store_host"; }
  /// This home, with its store on that host.
  [[nodiscard]] location on_host(const std::string& url) const;
  /// Has the socket to the store's host, or else the file `problem`.
  [[nodiscard]] std::filesystem::path tunnel_folder() const;
  /// It exists once there has been a host to keep.
  [[nodiscard]] std::filesystem::path keeper_folder() const { return agent_folder() / "keeper"; }
  /// One for each machine, store and agent name, so that a home on NFS can be shared.
  [[nodiscard]] std::filesystem::path agent_folder(const std::string& agent_name = {}) const;

  /// Set by `faust down`, so that those who were connected do not start everything again.
  [[nodiscard]] bool is_stopped() const;
  /// Until the result is closed, resume() waits.
  [[nodiscard]] descriptor begin_stopping() const;
  void resume() const;
};

const std::string& machine_name();
/// Differs for each machine, and each time that it starts.
const std::string& boot_id();

/// The folder itself, or a short link to it if a socket's path in it would be too long.
std::filesystem::path usable_socket_folder(const std::filesystem::path& folder);
/// FNV-1a, in hexadecimal. Folders' names depend on it, so it never changes.
std::string short_hash(std::string_view text);
std::string percent_encoded(std::string_view text);
/// Of a server, or a tunnel to one, whose socket is in this folder.
std::string socket_uri(const std::filesystem::path& folder);

}  // namespace faust::store
