#pragma once

#include "framework/condor/dag.hpp"

// What steps are told in their rows. schema/routines/steps.sql says how they wait.
namespace faust::condor {

/// What the command line and the outer DAGs say for all the jobs below them.
struct terms {
  std::string program;  // the `faust` that runs steps
  std::string home;     // the host that does
  std::vector<std::string> hosts = {};
  bool is_nice = false;
  int priority = 0;
  double estimate = 0;
  std::vector<std::string> environment = {};
  int depth = 0;
  bool ignores_rescue = false;
};

struct node_plan {
  node own;
  terms given;
  bool always_runs_post = false;
  std::int64_t done_before = 0;  // nodes of its DAG that have no row
};

struct overseer_plan {
  bool has_nodes = false;  // otherwise the tasks of a submit file
  std::string dag_file = {};
  std::vector<std::string> done_before = {};
};

std::string pack(const node_plan& plan);
std::string pack(const overseer_plan& plan);
node_plan unpack_node_plan(std::string_view bytes);
overseer_plan unpack_overseer_plan(std::string_view bytes);

/// The `faust` command's first argument, when it runs a step.
inline constexpr const char* step_flag = "--step";

}  // namespace faust::condor
