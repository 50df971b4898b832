#pragma once

#include <deque>

#include "advert/exchange.hpp"

namespace faust::agent {

/// Tasks that the agent has been given and has not started, and how many it should have. It does
/// no I/O and reads no clock.
class backlog {
 public:
  using time_point = store::clock::time_point;
  using environment = std::shared_ptr<const std::vector<std::string>>;

  struct entry {
    store::grant given;
    environment inherited;
    environment added;
    std::int64_t sequence = 0;
    time_point received;
  };

  /// Tasks that the store counts as running go ahead of reserved ones.
  void add(entry tasks);
  [[nodiscard]] const entry* front() const {
    return entries_.empty() ? nullptr : &entries_.front();
  }
  void pop_task();

  /// Takes out what has waited so long that another agent may well be idle; or all, for
  /// time_point::max().
  std::vector<store::task_range> take_stale(time_point now);
  [[nodiscard]] time_point next_stale() const;

  void note_completion(int class_id, double seconds, time_point now);
  /// The store had too little to fill the cores.
  void note_hunger() { streak_ = 0; }

  /// Sets the reserve to ask for, and keeps room for tasks that the store already counts as
  /// running.
  void complete(store::room& space, time_point now);
  /// Whether there is enough here for results to wait and travel together.
  [[nodiscard]] bool is_well_stocked() const { return tasks_ > 0 && 2 * tasks_ >= wanted_; }

 private:
  std::deque<entry> entries_;
  std::int64_t tasks_ = 0;
  std::int64_t wanted_ = 0;
  std::deque<time_point> recent_completions_;
  std::int64_t streak_ = 0;
  int streak_class_ = 0;
};

}  // namespace faust::agent
