#pragma once

#include <chrono>
#include <faust/error.hpp>
#include <memory>
#include <string>

#include "advert/descriptor.hpp"

struct ssl_st;

namespace faust::agent {

class channel_broken : public error {
 public:
  using error::error;
};

/// A connection between two agents: TLS 1.3, in which each proves that it has the store's key.
/// Calls throw channel_broken, also after `patience` without progress.
class peer_channel {
 public:
  enum class side { client, server };

  /// `host` is the server's name, so that another agent at its address is not taken for it.
  peer_channel(store::descriptor socket, side role, const std::string& key, const std::string& host,
               std::chrono::milliseconds patience);

  void write(std::string_view bytes);
  /// At least one byte, and at most `most`. The view lasts until the next call.
  std::string_view read_some(std::size_t most);
  void send_message(std::string_view message);
  std::string receive_message();

 private:
  std::string read(std::size_t size);

  store::descriptor socket_;
  std::shared_ptr<ssl_st> tls_;
  std::string buffer_;
};

/// TLS for a socket, in which each side is yet to prove that it has the secret.
std::shared_ptr<ssl_st> keyed_tls(int socket, peer_channel::side role, const std::string& secret);

}  // namespace faust::agent
