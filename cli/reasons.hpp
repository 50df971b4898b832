#pragma once

#include <set>

#include <string>
#include <vector>

#include "advert/reader.hpp"
#include "framework/job/selector.hpp"

namespace faust::cli {

/// Why some tasks are in their state.
struct reason {
  std::string state;
  std::string code;  // for programs
  std::string text;
  std::int64_t tasks = 0;
  bool needs_user = false;  // waiting alone will not end it
};

/// The selection is of one job.
std::vector<reason> reasons_for(store::client& store, const job::selection& tasks);

/// With the jobs that a function of a single task has started, and so may be waiting for.
job::selection with_calls(store::client& store, const job::selection& tasks);

/// The name of this machine's agent if that is not running, which the store learns only when its
/// lease runs out.
std::optional<std::string> dead_local_host(store::client& store);

/// Tells the user of tasks that would be waited for in vain, but nothing twice.
void warn_if_stuck(store::client& store, const job::selection& tasks, std::set<std::string>& told);
/// For commands that do not wait: tells of tasks that fit no host and no pool.
void warn_if_unfit(store::client& store, const job::selection& tasks);

}  // namespace faust::cli
