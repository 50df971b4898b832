#pragma once

#include <optional>

#include "framework/scheduler/problem.hpp"

// Which allocations a pool should have for a backlog. Times are seconds.
namespace faust::scheduler {

/// Ready tasks that are alike, and that the pool's nodes would do for.
struct demand {
  std::int64_t slots = 1;  // how many of them a node runs at once
  std::int64_t tasks = 1;
  std::optional<double> seconds = {};  // of each
  double least_time = 0;               // that a node must have left
  bool is_gang = false;
  std::int64_t only_job = 0;  // each task, or the gang, is to be a batch job of its own
  double walltime = 0;        // of such a job
  std::int64_t slots_elsewhere = 0;
  double waited = 0;        // since there was none
  double stalled = 0;       // since the first of them started
  double lost = 0;          // of a batch job's walltime, to its task
  bool is_put_off = false;  // its last batch job came to nothing
};

struct holding {
  enum class phase { wanted, coming, running, leaving };

  std::int64_t id = 0;
  phase state = phase::coming;
  int nodes = 1;
  double walltime = 0;
  int live_nodes = 0;
  double left = 0;  // for tasks, from now or from its start
  bool is_busy = false;
  double idle_for = 0;
  std::optional<double> idle_limit = {};
  std::int64_t only_job = 0;
  bool is_used_up = false;
};

struct pool_terms {
  double walltime = 0;
  double lost = 0;               // of a walltime, to tasks
  std::optional<int> max_nodes;  // unset, only batch jobs and reservations are asked for
  int nodes_per_allocation = 1;
  double budget = forever;  // node seconds, less those of the allocations that have ended
  double wait = 0;
  int most_asked = 0;  // at this look
};

struct allocation_wish {
  int nodes = 1;
  double walltime = 0;
  std::size_t for_demand = 0;
  std::int64_t reservation = 0;  // the id of a holding that was only wanted
};

struct provision {
  std::vector<allocation_wish> asks;
  std::vector<std::int64_t> needed;  // holdings that the backlog counts on, and so are not idle
  std::vector<std::int64_t> releases;
};

inline constexpr int most_batch_jobs = 100;  // nodes of a pool that has no limit of its own

/// How many such tasks a node runs at once.
std::int64_t slots_for(const capacity& needs, const capacity& node);

/// The demands are in their turn. Holdings and asks together keep within the nodes and the budget.
provision provide(const pool_terms& terms, const std::vector<holding>& holdings,
                  const std::vector<demand>& demands);

}  // namespace faust::scheduler
