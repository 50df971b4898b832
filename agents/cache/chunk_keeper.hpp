#pragma once

#include "agents/cache/depot.hpp"

namespace faust::agent {

/// A duty for on_call. It fetches the chunks of replicated files that the store wants on this host,
/// and tells the store of those that are gone or damaged.
class chunk_keeper {
 public:
  chunk_keeper(std::shared_ptr<depot> files, std::function<void()> sweep)
      : files_(std::move(files)), sweep_(std::move(sweep)) {}

  std::optional<std::chrono::milliseconds> operator()();

 private:
  void fetch(const store::file_entry& chunk) const;
  void check(const std::string& digest) const;
  void report_loss(const std::string& digest) const;
  /// Looks for each without reading it. Returns whether the host has any.
  [[nodiscard]] bool count_chunks() const;

  std::shared_ptr<depot> files_;
  std::function<void()> sweep_;
  store::clock::time_point count_at_;
  store::clock::time_point sweep_at_;
};

}  // namespace faust::agent
