#pragma once

#include "advert/steps.hpp"
#include "framework/condor/plan.hpp"

// A step runs on the submitter's host, does what is due, and exits. Its memory is in the store.
namespace faust::condor {

struct running_step {
  store::client& store;
  store::attempt_key key;
  store::step_record record;
};

/// Returns whether the step has succeeded. If not, the store has been told what that means.
bool run_step(store::client& store, const store::attempt_key& key);

/// With no cause, it has succeeded.
store::step_news run_node(const running_step& step);

/// How the nodes of a DAG stand.
struct dag_state {
  dag_state(store::client& store, store::job_id leader);

  /// DAGMan's $DAG_STATUS.
  [[nodiscard]] int status() const;
  [[nodiscard]] std::vector<std::string> names_of(std::string_view standing) const;

  std::vector<store::node_record> nodes;
  std::optional<store::halt> halt;
};

store::step_news waiting_for(std::vector<store::task_range> tasks,
                             std::optional<double> seconds = {});

}  // namespace faust::condor
