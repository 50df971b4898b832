#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "advert/connection.hpp"
#include "advert/location.hpp"

namespace faust::store {

/// Hints that something has changed, on one connection for all of a client's threads. Hints can be
/// lost, so those who wait also poll.
class listener {
 public:
  /// Counts the hints heard so far.
  using mark = std::uint64_t;

  explicit listener(location where, std::int64_t token = random_token())
      : where_(std::move(where)), token_(token) {}

  /// What to give the store's routines as the watcher.
  [[nodiscard]] std::int64_t token() const { return token_; }

  /// Starts listening if need be. Take a mark, look at the store, then wait from that mark.
  mark arm();
  /// Returns at the deadline, or earlier if there were hints after the mark.
  void wait(mark since, clock::time_point deadline);
  /// Whether a hint after the mark said that all of this job's tasks are done.
  bool heard_done(std::int64_t job, mark since);
  /// The function's value, if such a hint had it.
  std::optional<std::string> heard_value(std::int64_t job, mark since);
  /// Returns at the deadline, or earlier if a hint after the mark may have had this number.
  /// Moves the mark on.
  bool wait_for(std::int64_t number, mark& since, clock::time_point deadline);
  /// Whether one may have had it so far.
  bool may_have_heard(std::int64_t number, mark since);

  /// After a wait: whether the caller is to send a hint, to see if they still arrive. If the last
  /// one did not, the listener is deaf until it hears another, and connects anew.
  bool wants_ping();
  [[nodiscard]] bool is_deaf() const { return is_deaf_; }

  void open();
  void close();

 private:
  struct done_job {
    mark at;
    std::int64_t job;
    std::string value;  // in hex
  };

  void hang_up();
  void read(std::unique_lock<std::mutex>& lock, clock::time_point deadline);

  location where_;
  std::int64_t token_;
  std::mutex mutex_;
  std::condition_variable heard_;
  std::optional<connection> link_;  // in the hands of one thread while `reading_`
  bool reading_ = false;
  bool open_ = false;
  clock::time_point next_try_;
  clock::time_point next_ping_ = clock::now() + std::chrono::milliseconds(500);
  bool awaits_ping_ = false;  // until then
  std::atomic<bool> is_deaf_ = false;
  mark count_ = 0;
  std::deque<done_job> recent_;
};

}  // namespace faust::store
