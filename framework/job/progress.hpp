#pragma once

#include <faust/job/job.hpp>
#include <map>
#include <optional>

#include "framework/job/selector.hpp"

namespace faust::job {

/// Of tasks. A job's overseer is none of them.
struct counts : std::map<state, std::int64_t> {
  std::optional<state> of_overseer;
};

state state_named(std::string_view name);
inline bool has_ended(state value) { return value >= state::done; }

/// The state of a set of tasks.
state summary_of(const counts& tasks);
std::vector<counts> count_each(store::client& store, const std::vector<selection>& jobs);
counts count(store::client& store, const selection& tasks);

/// A wait for some tasks, which can be taken up again after a deadline.
class waiter {
 public:
  /// `watched_since` is for a single job that was submitted as watched at that mark.
  waiter(store::client& store, const selection& tasks,
         std::optional<store::listener::mark> watched_since = {});

  /// The state once all have ended. Starts this machine's agent again if it dies meanwhile.
  std::optional<state> until(store::clock::time_point deadline);

 private:
  bool look(store::clock::time_point answer_by, store::listener::mark since);
  void revive_agent();

  store::client& store_;
  std::vector<store::task_range> ranges_;
  std::optional<store::listener::mark> watched_since_;
  std::size_t passed_ = 0;
  bool in_one_look_ = true;
  counts ended_;
  store::clock::time_point agent_seen_ = store::clock::now();
};

}  // namespace faust::job
