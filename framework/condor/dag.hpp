#pragma once

#include <map>
#include <optional>

#include "framework/condor/submit_file.hpp"

// A DAGMan workflow, with its splices and included files in place.
namespace faust::condor {

struct script {
  std::vector<std::string> words;
  std::optional<int> defer_status = {};  // after which it runs again
  int defer_seconds = 0;
  std::string debug_file = {};
  std::string debug_streams = {};  // stdout, stderr or all
};

/// A submit description within a DAG file.
struct inline_text {
  std::string text;
  place start;
};

struct node {
  std::string name;    // after those of its splices, each followed by a plus
  std::string folder;  // whole
  std::string file;
  std::shared_ptr<const inline_text> description;  // in place of the file
  bool is_subdag = false;
  bool is_noop = false;
  bool is_done = false;
  bool is_final = false;
  std::vector<variable> variables;
  std::shared_ptr<const script> pre;
  std::shared_ptr<const script> post;
  std::optional<int> pre_skip;
  int retries = 0;
  std::optional<int> unless_exit;
  std::optional<int> abort_on;
  std::optional<int> abort_return;
  int priority = 0;
  std::string category;
  std::string parents;  // their names, if they are not too many
  place where;
};

struct dependency {
  std::size_t parent = 0;
  std::size_t child = 0;
  auto operator<=>(const dependency&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// Starts the name of a node that stands between many parents and many children.
inline constexpr std::string_view join_prefix = "_condor_join_node";

struct dag {
  std::vector<node> nodes;  // each after its parents, and the FINAL one last
  std::vector<dependency> edges;
  std::map<std::string, int> limits;  // by category
  int most_jobs = 0;
  bool always_runs_post = false;
  std::vector<std::string> environment;
  std::string dot_file;
};

/// With a `rescue` file, the nodes that it names are done. Throws invalid_input, with the place.
dag read_dag(const std::string& folder, const std::string& name, const std::string& rescue,
             notes& noted);

/// Puts each node after its parents, and the edges in order. Refuses a cycle, naming all of it.
void sort_nodes(dag& graph);
std::string dot_of(const dag& graph);

}  // namespace faust::condor
