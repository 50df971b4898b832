#pragma once

#include "agents/backlog.hpp"
#include "framework/function/protocol.hpp"

namespace faust::agent {

/// Neighbouring tasks that one worker is getting through, as its board shows them. The worker's own
/// faults may have damaged the board, so nothing there is trusted.
class shift {
 public:
  using time_point = store::clock::time_point;

  shift(backlog::entry tasks, function::board& board, time_point now);

  [[nodiscard]] const backlog::entry& tasks() const { return tasks_; }
  [[nodiscard]] std::uint32_t finished() const;
  /// The task that is running, or about to.
  [[nodiscard]] std::optional<store::attempt_key> current() const;
  [[nodiscard]] bool has_begun_current() const;
  [[nodiscard]] time_point current_since() const;
  /// Of those after the current.
  [[nodiscard]] std::int64_t unstarted() const;

  /// The successes since the last call.
  std::vector<store::ended_attempt> harvest();
  /// For the current task, once the worker has stopped.
  store::ended_attempt end_current(store::outcome result, time_point now);
  /// Takes up to `most` from the end, which the worker then does not start.
  std::optional<backlog::entry> pull_back(std::int64_t most = INT64_MAX);
  /// What is left once the worker has stopped, beyond those that were harvested and so many more.
  [[nodiscard]] std::optional<backlog::entry> rest(std::uint32_t skipped) const;
  /// Places in the slice, as tasks for the backlog.
  [[nodiscard]] backlog::entry part(std::int64_t first, std::int64_t end) const;

 private:
  [[nodiscard]] store::attempt_key key_at(std::uint32_t place) const;
  [[nodiscard]] std::uint32_t first_unstarted() const;

  backlog::entry tasks_;
  function::board* board_;
  time_point began_;
  std::uint32_t end_;
  function::board::pair harvested_;
  std::int64_t wall_ = 0;  // of those
  std::int64_t cpu_ = 0;
};

}  // namespace faust::agent
