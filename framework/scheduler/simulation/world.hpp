#pragma once

#include "framework/scheduler/directions.hpp"
#include "framework/scheduler/graph.hpp"
#include "framework/scheduler/simulation/traffic.hpp"

namespace faust::scheduler::simulation {

/// What the store would know at one moment of a run: nothing of true times. Times count from the
/// run's start.
struct world {
  struct progress {
    std::size_t unmet = 0;
    std::vector<int> inputs;  // payloads
    direction told;
    slot planned;
    int host = none;
    double started = 0;
    bool is_done = false;
  };
  /// The unfinished tasks, as the planner is asked about them.
  struct snapshot {
    problem asked;
    std::vector<int> originals;
  };

  world(const problem& expected, std::size_t fetches_at_once);

  void start(int t, int host);
  void finish(int t);
  void set_host(int host, bool is_there);

  [[nodiscard]] snapshot look() const;
  void adopt(const snapshot& seen, const plan& made);

  graph believed;
  traffic files;
  std::vector<progress> tasks;
  std::vector<int> ready;  // by priority and then rank
  std::vector<int> running;
  std::vector<capacity> free;
  std::vector<bool> is_away;
  double now = 0;

 private:
  [[nodiscard]] auto place_in_queue() const {
    return [this](int t) { return std::tuple(-believed[t].priority, -tasks[t].told.rank, t); };
  }
  void make_ready(int t);
  void stage_inputs(int t);
};

/// Lets every agent take what it may, by the rule in directions.hpp. Which of several idle agents
/// comes first is a race, so the caller says.
void pull_tasks(world& state, int first_agent);

}  // namespace faust::scheduler::simulation
