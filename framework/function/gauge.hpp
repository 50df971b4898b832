#pragma once

#include "framework/function/protocol.hpp"

namespace faust::function {

/// Keeps a worker's pulse and power on its board. The pulse has a thread of its own, so a costly
/// iteration is not taken for a fault. It lives as long as the process.
class gauge {
 public:
  explicit gauge(board& shared);

  /// Between iterations.
  void measure_if_due() {
    if (is_due_.load(std::memory_order_relaxed)) measure();
  }

 private:
  void measure();
  [[noreturn]] void beat();

  board& board_;
  double first_;
  std::chrono::nanoseconds in_line_;
  std::chrono::steady_clock::time_point measured_at_ = std::chrono::steady_clock::now();
  std::atomic<bool> is_due_ = false;
};

}  // namespace faust::function
