#pragma once

#include <libssh/libssh.h>

#include <functional>

#include "framework/deploy/ssh/carrier.hpp"

namespace faust::ssh {

/// One connection by libssh. Its steps throw failure, by the transport's deadline at the latest.
class libssh_session {
 public:
  explicit libssh_session(transport link);

  /// Returns the key that the machine shows, unchecked.
  std::string shake_hands(const leg& machine, const std::vector<std::string>& expected_keys);
  void authenticate(const leg& machine);
  /// The channel belongs to the session.
  ssh_channel open(const leg& machine, const errand& task);

  [[nodiscard]] ssh_session get() const { return session_.get(); }
  [[nodiscard]] int socket() const { return link_.socket.get(); }
  void hang_up() const;

 private:
  void in_time(const leg& machine, const std::function<void()>& step);
  [[nodiscard]] failure broken(const leg& machine) const;
  int offer_keys(const leg& machine);

  transport link_;
  store::descriptor agent_;
  std::unique_ptr<ssh_session_struct, decltype(&ssh_free)> session_;
};

}  // namespace faust::ssh
