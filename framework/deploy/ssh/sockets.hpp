#pragma once

#include <poll.h>

#include "advert/descriptor.hpp"
#include "framework/deploy/ssh/leg.hpp"

// Every descriptor made here is close-on-exec.
namespace faust::ssh {

/// Throws failure.
store::descriptor connect_to(const leg& machine, deadline limit);
/// Empty if nothing listens there.
store::descriptor connect_to_local(const std::string& path);
std::pair<store::descriptor, store::descriptor> socket_pair();
store::descriptor duplicate(int fd);
void make_nonblocking(int fd);

/// False if the time ran out.
bool await(std::span<pollfd> watched, deadline limit = deadline::max());

/// Wakes a thread that polls it, for good.
class stop_signal {
 public:
  void raise() const;
  [[nodiscard]] pollfd watch() const { return {ends_.second.get(), POLLIN, 0}; }

 private:
  std::pair<store::descriptor, store::descriptor> ends_ = socket_pair();
};

/// For threads of ours: the application's signals are not for them, and SIGPIPE must do no harm.
void block_signals();

}  // namespace faust::ssh
