#pragma once

#include <optional>
#include <string>

#include "agents/mpi/gang.hpp"
#include "framework/peer/channel.hpp"

// How members reach the hub. Its port comes from the gang's key, by which they also know each
// other.
namespace faust::agent::mpi {

/// A member says `here`, and at last `done` or `failed`. The hub says `start`, and at last `over`.
/// Each speaks only in reply or before hanging up, so no message lies in TLS's buffer unseen by
/// poll.
struct message {
  enum class kind { welcome, here, start, done, failed, over };

  kind what = kind::over;
  std::size_t rank = 0;
  int code = 0;
  std::string text;
};

class link {
 public:
  /// Throws peer::channel_broken.
  link(store::descriptor socket, peer::side role, const gang& of);

  [[nodiscard]] int fd() const { return fd_; }
  /// A broken link shows at the next receive().
  void send(const message& news);
  /// Null if the link is broken.
  std::optional<message> receive();

 private:
  int fd_;
  peer::channel channel_;
};

/// The hub takes the first choice that is free.
int hub_port(const std::string& key, int choice);
store::descriptor listen_for_members(const gang& of);
/// Null if the caller has not the key.
std::optional<link> admit(const store::descriptor& listener, const gang& of);
/// Waits with the gang's patience for rank 0 to start, but not so long for a route to it.
link reach_hub(const gang& of);

}  // namespace faust::agent::mpi
