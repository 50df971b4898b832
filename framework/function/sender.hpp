#pragma once

#include <thread>

#include "framework/function/dispatcher.hpp"

namespace faust::function {

/// The thread that sends a dispatcher's calls. Futures do not keep it, so the end of the last
/// service sends what is left.
class sender {
 public:
  explicit sender(std::shared_ptr<dispatcher> calls) : calls_(std::move(calls)) {}
  sender(const sender&) = delete;
  sender& operator=(const sender&) = delete;
  ~sender();

  /// For a new service. In a worker, all share one.
  static std::shared_ptr<sender> open(const std::string& application);
  /// That dispatcher's, or with none the latest, if it still lives. Otherwise a new one.
  static std::shared_ptr<sender> of(const std::shared_ptr<dispatcher>& calls);
  /// In a worker, when a function has returned.
  static void end_task();

  [[nodiscard]] dispatcher& calls() const { return *calls_; }
  void start_thread();

 private:
  std::shared_ptr<dispatcher> calls_;
  std::once_flag started_;
  std::thread thread_;
};

}  // namespace faust::function
