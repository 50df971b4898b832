#pragma once

#include <deque>
#include <functional>

#include "advert/exchange.hpp"
#include "agents/environment_cache.hpp"
#include "framework/loop/chunker.hpp"

namespace faust::agent {

/// Tasks that the agent has been given and has not started, and how many it should have. It does
/// no I/O and reads no clock.
class backlog {
 public:
  using time_point = store::clock::time_point;

  struct entry {
    store::grant given;
    environment inherited;
    environment added;
    std::int64_t sequence = 0;
    time_point received;
    std::optional<loop::chunker> cuts = {};  // unless it is one worker's chunk already
  };

  /// Tasks that the store counts as running go ahead of reserved ones.
  void add(entry tasks);
  /// Functions that a worker had, and did not start. They go first.
  void put_back(entry tasks);
  /// The first task that waits for no other, if it fits. It is held until note_completion(). Of
  /// functions it takes as many as `portion` says, which may be none.
  std::optional<entry> take_next(const std::function<bool(const store::amounts&)>& fits,
                                 const std::function<std::int64_t(entry&)>& portion = {});
  /// Forgets these functions, of one generation or of all.
  void drop(const store::task_range& tasks, std::optional<int> generation = {});
  [[nodiscard]] bool is_empty() const { return entries_.empty(); }
  [[nodiscard]] bool has_chunks() const;
  [[nodiscard]] bool has_tasks_of(store::job_id job) const;
  /// Whether any task here waits for another, which then must not fail unnoticed.
  [[nodiscard]] bool has_chains() const;

  /// Takes out what has waited so long that another agent may well be idle, chunks aside; or all,
  /// for time_point::max().
  std::vector<store::unstarted_tasks> take_stale(time_point now);
  [[nodiscard]] time_point next_stale() const;

  void note_completion(const store::granted_job& of, double seconds, time_point now,
                       std::int64_t count = 1);
  void note_round_trip(store::clock::duration time, time_point now);
  /// The store had nothing for the free cores.
  void note_hunger() { streak_ = has_chains() ? streak_ : 0; }

  /// Sets the reserve to ask for, and keeps room for tasks that the store already counts as
  /// running.
  void complete(store::room& space, int cores, time_point now);
  /// What is left of the room once those tasks have theirs.
  [[nodiscard]] store::amounts room_after_grants(store::amounts room) const;
  /// Whether there is enough here for results to wait and travel together.
  [[nodiscard]] bool is_well_stocked() const { return tasks_ > 0 && 2 * tasks_ >= wanted_; }

 private:
  void hold(const store::launch& job, std::int64_t more);
  void forget_completion();
  [[nodiscard]] std::vector<store::job_id> tails() const;
  /// The round trip to the store, or zero if that is near.
  [[nodiscard]] store::clock::duration distance() const;
  /// The reserve is what the agent gets through in this long.
  [[nodiscard]] store::clock::duration horizon() const;
  [[nodiscard]] std::int64_t reserve_for(int cores) const;

  std::deque<entry> entries_;
  std::map<store::job_id, std::int64_t> held_;  // processes here or running, by job
  std::int64_t tasks_ = 0;
  std::int64_t wanted_ = 0;
  std::deque<std::pair<time_point, std::int64_t>> recent_completions_;
  std::int64_t recently_completed_ = 0;
  bool streak_is_of_functions_ = false;
  std::int64_t streak_ = 0;
  int streak_class_ = 0;
  int streak_cores_ = 1;
  double usual_seconds_ = 0;
  store::clock::duration round_trip_ = store::clock::duration::max();
  store::clock::duration earlier_round_trip_ = store::clock::duration::max();
  time_point round_trips_since_;
};

}  // namespace faust::agent
