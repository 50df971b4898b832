#pragma once

#include <chrono>
#include <faust/error.hpp>
#include <memory>
#include <string>

#include "advert/descriptor.hpp"
#include "framework/peer/keyed_tls.hpp"

namespace faust::peer {

/// A connection between two hosts: TLS 1.3, in which each proves that it has the store's key.
/// Calls throw channel_broken, also after `patience` without progress.
class channel {
 public:
  /// `host` is the server's name, so that another agent at its address is not taken for it.
  channel(store::descriptor socket, side role, const std::string& key, const std::string& host,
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

}  // namespace faust::peer
