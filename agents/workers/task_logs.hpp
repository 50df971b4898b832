#pragma once

#include <filesystem>

#include "advert/exchange.hpp"

namespace faust::agent {

/// The files that a worker's present task writes its streams to.
class task_logs {
 public:
  task_logs(std::filesystem::path worker_folder, std::filesystem::path log_folder)
      : folder_(std::move(worker_folder)), log_folder_(std::move(log_folder)) {}

  /// Lets them be followed as that attempt's, or as none's.
  void publish(const std::optional<store::attempt_key>& attempt);
  [[nodiscard]] const std::optional<store::attempt_key>& published() const { return published_; }
  /// Hands them to the attempt. The worker makes new ones.
  void finish(store::ended_attempt& attempt);

 private:
  [[nodiscard]] std::filesystem::path own_file(bool errors) const {
    return folder_ / (errors ? "err" : "out");
  }

  std::filesystem::path folder_;
  std::filesystem::path log_folder_;
  std::optional<store::attempt_key> published_;
};

}  // namespace faust::agent
