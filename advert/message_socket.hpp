#pragma once

#include <optional>
#include <string>

#include "advert/descriptor.hpp"

namespace faust::store {

/// Connected Unix stream sockets, close-on-exec. Throws error.
std::pair<descriptor, descriptor> socket_pair();

/// Messages between two processes of one machine, each a byte for its kind and a body.
class message_socket {
 public:
  explicit message_socket(descriptor socket) : socket_(std::move(socket)) {}

  [[nodiscard]] int fd() const { return socket_.get(); }
  /// Reads what has come, or waits for something. False once the other side is gone.
  bool fill(bool wait);
  /// The last that came with a message.
  descriptor take_descriptor() { return std::exchange(enclosed_, {}); }

 protected:
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  bool send_bytes(char kind, std::string_view body, int enclosed) const;
  std::optional<std::pair<char, std::string>> take_bytes();

 private:
  descriptor socket_;
  descriptor enclosed_;
  std::string received_;
};

template <class Kind>
class channel : public message_socket {
 public:
  struct message {
    Kind kind;
    std::string body;
  };

  using message_socket::message_socket;

  /// False if the other side is gone, which fill() will say too.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  bool send(Kind kind, std::string_view body = {}, int enclosed = -1) const {
    return send_bytes(static_cast<char>(kind), body, enclosed);
  }
  std::optional<message> take() {
    auto next = take_bytes();
    if (!next) return std::nullopt;
    return message{static_cast<Kind>(next->first), std::move(next->second)};
  }
  /// Nothing once the other side is gone.
  std::optional<message> await() {
    for (;;) {
      if (auto next = take()) return next;
      if (!fill(true)) return std::nullopt;
    }
  }
};

}  // namespace faust::store
