#pragma once

#include <poll.h>

#include <deque>
#include <string>

#include "advert/descriptor.hpp"
#include "framework/deploy/tunnel/wire.hpp"

namespace faust::deploy {

/// This end of one connection in a tunnel. Each direction ends by itself, as a socket's does.
class passage {
 public:
  /// How much may be sent that the far reader has not taken: 140 MB/s at a round trip of 50 ms.
  static constexpr std::size_t window = 8U << 20U;
  static constexpr std::size_t credit_step = 1U << 20U;

  /// What arrives is kept until attach().
  passage(std::uint32_t number, wire& far) : number_(number), far_(&far) {}

  /// An empty descriptor refuses the connection.
  void attach(store::descriptor socket);
  void receive(const frame& one);

  [[nodiscard]] pollfd awaited() const;
  /// Sends at most one frame of data, so that connections take turns.
  void serve(short events);
  [[nodiscard]] bool is_over() const { return attached_ && sent_end_ && got_end_ && held_.empty(); }

 private:
  void forward();
  void keep(std::string_view bytes);
  void deliver();
  std::size_t write_some(std::string_view bytes);
  void stop_sending();
  void stop_taking();

  std::uint32_t number_;
  wire* far_;
  store::descriptor socket_;
  std::deque<std::string> held_;  // for a reader that is behind
  std::size_t may_send_ = window;
  std::size_t may_receive_ = window;
  std::size_t uncredited_ = 0;
  bool attached_ = false;
  bool sent_end_ = false;
  bool got_end_ = false;
  bool deaf_ = false;
};

}  // namespace faust::deploy
