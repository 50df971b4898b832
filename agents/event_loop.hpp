#pragma once

#include <chrono>
#include <functional>
#include <memory>

namespace faust::agent {

/// Boost.Asio behind a header that is quick to compile. For one thread.
class event_loop {
 public:
  enum class event { readable, writable };

  event_loop();
  event_loop(const event_loop&) = delete;
  event_loop& operator=(const event_loop&) = delete;
  event_loop(event_loop&&) = delete;
  event_loop& operator=(event_loop&&) = delete;
  ~event_loop();

  /// Calls back once. The descriptor stays the caller's.
  void when_ready(int fd, event wanted, std::function<void()> callback);
  /// Must come before the descriptor is closed. Its callbacks are not called.
  void forget(int fd);
  /// For SIGTERM and SIGINT.
  void on_termination(std::function<void()> callback);

  /// Waits for an event or the deadline, and calls back for all that have happened.
  void run_until(std::chrono::steady_clock::time_point deadline);

 private:
  struct parts;
  std::unique_ptr<parts> parts_;
};

}  // namespace faust::agent
