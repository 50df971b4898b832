#pragma once

#include <poll.h>

#include <optional>
#include <string>

#include "framework/deploy/tunnel/frame.hpp"

namespace faust::deploy {

/// Frames over a pair of pipes or a socket, which it does not own. It never blocks.
class wire {
 public:
  wire(int from_far, int to_far);
  wire(const wire&) = delete;
  wire& operator=(const wire&) = delete;
  wire(wire&&) = delete;
  wire& operator=(wire&&) = delete;
  ~wire();

  [[nodiscard]] pollfd reading() const { return {from_far_, POLLIN, 0}; }
  [[nodiscard]] pollfd writing() const { return {is_clear() ? -1 : to_far_, POLLOUT, 0}; }
  /// Whether all that was put has been written.
  [[nodiscard]] bool is_clear() const { return unsent_.empty(); }

  void put(const frame& one);
  /// Returns whether it wrote anything.
  bool flush();

  /// Returns whether it read anything. Throws tunnel_ended at the end of the stream.
  bool fill();
  /// The payload is valid until the next fill().
  std::optional<frame> take() { return take_frame(unread_); }

 private:
  int from_far_;
  int to_far_;
  int from_flags_;
  int to_flags_;
  bool writes_to_socket_;
  std::optional<std::string> write_failure_;
  std::string unsent_;
  std::string received_;
  std::string_view unread_;  // in received_
};

}  // namespace faust::deploy
