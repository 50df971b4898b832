#pragma once

#include <libssh/callbacks.h>

#include <array>

#include "framework/deploy/ssh/libssh_session.hpp"
#include "framework/deploy/ssh/sockets.hpp"

namespace faust::ssh {

/// Moves bytes both ways between a channel and a local socket. Neither direction waits for the
/// other, and each holds a few megabytes at most.
class channel_pump {
 public:
  channel_pump(libssh_session& session, ssh_channel channel, int local, error_tail& errors);
  channel_pump(const channel_pump&) = delete;
  channel_pump& operator=(const channel_pump&) = delete;
  channel_pump(channel_pump&&) = delete;
  channel_pump& operator=(channel_pump&&) = delete;
  ~channel_pump();

  /// Returns once all is delivered, the connection is lost, or the signal is raised.
  void run(const stop_signal& stop);

 private:
  // Left uninitialized, so that an idle connection occupies little of it.
  template <std::size_t Size>
  struct buffer {
    std::unique_ptr<std::array<char, Size>> room =
        std::make_unique_for_overwrite<std::array<char, Size>>();
    std::string_view pending;
  };

  void serve_socket();
  void move_input();
  void move_output();
  void take_output();
  /// Returns when to look again.
  deadline widen_if_held();
  [[nodiscard]] bool is_connected() const;
  [[nodiscard]] std::size_t room_ahead();
  [[nodiscard]] bool wants_input();
  [[nodiscard]] bool is_flushed() const;
  [[nodiscard]] bool is_swamped() const;

  libssh_session& session_;
  ssh_channel channel_;
  int local_;
  error_tail& errors_;
  ssh_event event_;
  ssh_channel_callbacks_struct callbacks_{};
  ssh_counter_struct traffic_{};
  buffer<(128 << 10)> input_;
  buffer<(2 << 20)> output_;
  std::size_t most_ahead_;
  std::size_t widest_window_ = 0;
  deadline widen_at_ = deadline::max();
  bool input_ended_ = false;
  bool output_ended_ = false;
  bool closed_ = false;
  bool may_have_more_ = false;
};

}  // namespace faust::ssh
