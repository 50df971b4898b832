#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "agents/monitor/readings.hpp"

namespace faust::agent {

/// A measurement that may never return.
struct chore {
  std::string prefix;                 // of its readings' names
  std::function<readings()> measure;  // what it throws becomes the reading "problem"
  std::optional<std::chrono::steady_clock::duration> interval;  // or just once
  std::chrono::steady_clock::duration delay{};
  std::string if_stuck{};  // the "problem" while it outlasts the patience
};

/// Does chores when they are due. One thread keeps time and is all that stays between rounds.
/// Another does a round's chores in turn, and gets company only when it is held up.
/// The threads keep this alive, so nobody waits for them.
class timetable : public std::enable_shared_from_this<timetable> {
 public:
  timetable(std::vector<chore> chores, std::function<void()> on_round,
            std::chrono::milliseconds patience);

  void start();
  /// `on_round` is not called once this has returned.
  void stop();
  /// A later chore's reading replaces an earlier one's, but the first problem stands.
  [[nodiscard]] readings latest() const;

 private:
  using clock = std::chrono::steady_clock;
  static constexpr auto never = clock::time_point::max();

  struct entry {
    chore what;
    clock::time_point due;
    clock::time_point stuck_at = never;
    bool is_busy = false;  // waiting or running
    readings found{};
  };

  void keep_time();
  clock::time_point review(clock::time_point now);
  void add_worker();
  void work();
  void announce();

  const std::chrono::milliseconds patience_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<entry> entries_;
  std::deque<entry*> waiting_;
  clock::time_point held_up_at_{};         // from when all workers count as held up
  clock::time_point announce_by_ = never;  // set while there is news
  bool stopped_ = false;

  std::mutex calling_;
  std::function<void()> on_round_;
};

}  // namespace faust::agent
