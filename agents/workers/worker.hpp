#pragma once

#include "agents/execute/crew.hpp"
#include "agents/workers/shift.hpp"
#include "agents/workers/task_logs.hpp"

namespace faust::agent {

/// An application's program, which a shepherd keeps running to call its functions.
struct worker {
  using time_point = store::clock::time_point;

  std::string kind;  // tasks of one kind can follow each other in it; none if it is for one task
  std::int64_t program = 0;
  std::filesystem::path folder;
  function::worker_channel link;
  std::shared_ptr<function::board> board;
  task_logs logs;

  std::optional<shift> duty = {};
  active_attempt attempt = {};                   // of its latest task
  std::optional<function::last_task> last = {};  // of one that is for one task, until it exits
  store::job_id known_job = 0;
  bool has_worked = false;
  bool holds_room = false;
  bool is_waiting = false;
  bool is_leaving = false;
  bool is_overdue = false;
  bool is_duplicated = false;  // its present task
  time_point idle_since = {};
  std::optional<time_point> suspended_at = {};
  store::clock::duration paused_for = {};  // its present task
  std::optional<time_point> aside_since = {};
  double power = 1;  // over its first

  [[nodiscard]] bool is_for_one_task() const { return kind.empty(); }
  [[nodiscard]] bool is_on_loop() const { return duty && attempt.of->job.is_loop(); }
  [[nodiscard]] bool may_have_rivals() const {
    return is_on_loop() || (duty && attempt.of->job.function->duplicates);
  }
  [[nodiscard]] bool is_idle() const {
    return !duty && !is_leaving && !aside_since && !suspended_at;
  }
};

}  // namespace faust::agent
