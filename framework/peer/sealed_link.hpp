#pragma once

#include <optional>

#include "advert/descriptor.hpp"
#include "framework/peer/keyed_tls.hpp"

namespace faust::peer {

/// Messages over keyed TLS. It moves the bytes itself, so that a message costs one system call
/// each way and raises no SIGPIPE. The socket may block or not. Calls throw channel_broken.
class sealed_link {
 public:
  static constexpr std::size_t longest_message = std::size_t{1} << 30U;

  sealed_link(store::descriptor socket, side role, const std::string& secret);

  [[nodiscard]] int fd() const { return socket_.get(); }
  /// Whether the other side has proved that it has the secret.
  [[nodiscard]] bool is_trusted() const;

  /// Needs trust.
  void send(std::string_view message);
  /// False if the socket would not take it all.
  bool flush();
  /// Reads once. False if nothing had come, or came in time.
  bool receive();
  /// The view lasts until the next receive().
  std::optional<std::string_view> next_message();

 private:
  void open_records();

  store::descriptor socket_;
  std::shared_ptr<ssl_st> tls_;
  std::string unsent_;
  std::size_t sent_ = 0;
  std::string received_;
  std::size_t taken_ = 0;
};

}  // namespace faust::peer
