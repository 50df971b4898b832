#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "advert/descriptor.hpp"

namespace faust::deploy {

/// Carries any number of connections, and messages, over one byte stream such as an SSH command's.
/// Each end has one of these. One end listens, and the other connects.
class tunnel {
 public:
  struct behaviour {
    /// Makes the far end of a connection that the other side accepted. It may block, or throw.
    std::function<store::descriptor()> connect;
    std::function<void(const std::string&)> on_message;
    /// About once a second.
    std::function<void()> on_tick;
  };

  /// The descriptors stay the caller's, and may be one socket. The other end counts as gone after
  /// `silence` without a sign of life.
  tunnel(int from_far, int to_far, std::chrono::milliseconds silence);
  tunnel(const tunnel&) = delete;
  tunnel& operator=(const tunnel&) = delete;
  tunnel(tunnel&&) = delete;
  tunnel& operator=(tunnel&&) = delete;
  /// Waits for any `connect` that is still under way.
  ~tunnel();

  /// Returns, saying why, once the other end is gone or stop() was called. Callbacks but `connect`
  /// run on this thread. All connections are closed on return.
  std::string run(const behaviour& how);

  // These may be called from any thread, before or during run().
  /// Accepts connections on this socket from now on.
  void listen(store::descriptor socket);
  /// Up to 16 MiB. Messages arrive in order.
  void send(std::string message);
  /// Messages that were sent before are delivered first, if the other end takes them.
  void stop();

 private:
  class parts;
  std::unique_ptr<parts> parts_;
};

/// Listens where libpq looks for a server in this folder, which is made private. Replaces an older
/// socket. The path may be of any length.
store::descriptor listen_as_store(const std::filesystem::path& folder);

}  // namespace faust::deploy
