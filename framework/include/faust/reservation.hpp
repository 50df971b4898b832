#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace faust {

namespace store {
class client;
}

/// Nodes that were asked of a batch system with resource::reserve(). They take tasks until their
/// walltime is over or they are released, whatever becomes of this handle and of the program.
class reservation {
 public:
  enum class state { queued, running, ended, failed };

  [[nodiscard]] state get_state() const;
  /// Waits until all its nodes take work. False if the timeout came first. Throws error, in the
  /// batch system's words, if it has failed or ended instead.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  bool wait(std::optional<std::chrono::duration<double>> timeout = {}) const;
  /// Its tasks go back to the queue.
  void release() const;

  /// For a job's `hosts`.
  [[nodiscard]] const std::string& get_pool() const { return pool_; }
  /// The batch system's id of it; empty until that has taken it.
  [[nodiscard]] std::string get_batch_id() const;
  /// The names of the nodes that are up.
  [[nodiscard]] std::vector<std::string> get_hosts() const;

 private:
  friend class resource;
  reservation(std::shared_ptr<store::client> store, std::string pool, std::int64_t id)
      : store_(std::move(store)), pool_(std::move(pool)), id_(id) {}

  std::shared_ptr<store::client> store_;
  std::string pool_;
  std::int64_t id_;
};

}  // namespace faust
