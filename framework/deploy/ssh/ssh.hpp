#pragma once

#include <faust/error.hpp>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

// Running a command on another machine. Nothing here asks the user anything, but to log in.
namespace faust::ssh {

/// One machine on the way, with nothing left to look up.
struct hop {
  std::string host;
  int port = 22;
  std::string user;
  std::vector<std::string> host_keys;  // "TYPE BASE64"
};

struct destination {
  enum class client { automatic, libssh, system };

  std::string host;  // as the user would give it to ssh
  std::string user;
  std::optional<int> port;
  std::string identity;  // in place of those from ~/.ssh/config
  std::string known_hosts;
  std::string agent_socket;  // in place of SSH_AUTH_SOCK
  client through = client::automatic;
  std::filesystem::path control_folder;  // private; where log_in() leaves its connection
  /// Bastions first, the host last. If given, it and `identity` are all that is used.
  std::vector<hop> route;
  std::optional<std::string> jumps = std::nullopt;  // as for ssh -J, in place of ProxyJump
};

/// The message names the host, the cause and the way out.
class failure : public error {
 public:
  enum class kind {
    unreachable,  // worth trying again
    host_key,     // unknown or changed; the message has the fingerprint
    refused,      // no key was taken, and the server offers nothing else
    needs_login   // a second factor, password or passphrase: log_in() can mend it
  };
  failure(kind what, const std::string& message) : error(message), what_kind(what) {}
  kind what_kind;
};

/// A command that is running on the host. Destroying it drops the connection at once.
class command {
 public:
  /// The login shell runs `line`. Throws failure, in at most 15 s for each hop.
  command(const destination& where, const std::string& line);
  command(command&& other) noexcept;
  command& operator=(command&& other) noexcept;
  command(const command&) = delete;
  command& operator=(const command&) = delete;
  ~command();

  /// A blocking stream socket to its standard input and from its standard output. Shutting it down
  /// for writing ends the input.
  [[nodiscard]] int stream() const;
  /// The last 4 KiB of its standard error. Once the stream has ended, that is complete.
  [[nodiscard]] std::string errors() const;

  class carrier;

 private:
  std::unique_ptr<carrier> carrier_;
};

/// Lets the system's ssh ask the user, and leaves a ControlMaster that later commands go through,
/// in any process. Throws failure; at once if there is no terminal or SSH_ASKPASS to ask on.
void log_in(const destination& where);
/// Whether this process is in a terminal's foreground, or ssh would use SSH_ASKPASS.
bool can_ask();
/// Whether log_in() was ever needed with this folder.
bool has_logged_in(const std::filesystem::path& control_folder);
/// After an outage TCP may wait two minutes to send again, and after a change of network a
/// connection is dead without knowing it. If one that log_in() left on the way is silent, and the
/// user can be asked, this replaces it and returns true. Throws failure, and then keeps it.
bool renew_login(const destination& where);
/// Ends all that log_in() left in the folder.
void log_out(const std::filesystem::path& control_folder);

/// Adds to known_hosts each unknown key on the way that has one of these fingerprints
/// ("SHA256:…"). Never replaces a key that has changed. Throws failure.
void accept_host_keys(const destination& where, const std::vector<std::string>& fingerprints);

struct resolved_hop {
  hop plain;        // for a machine that has neither this user's configuration nor known_hosts
  destination own;  // how this user gets to that machine from here
};
/// Bastions first. Throws failure for a way that only a ProxyCommand knows, or an unknown key.
std::vector<resolved_hop> route_to(const destination& where);

/// Makes a private Ed25519 key file unless it exists. Returns "ssh-ed25519 BASE64".
std::string ensure_key(const std::filesystem::path& file);

}  // namespace faust::ssh
