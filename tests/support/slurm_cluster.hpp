#pragma once

#include "tests/support/cluster.hpp"

namespace faust::test {

/// A real batch system, whose head node "head" is reached over SSH and runs no tasks. Its nodes
/// exchange no packets with the submitting side, and do not see the test's folder.
class slurm_cluster : public cluster {
 protected:
  /// The nodes are as for scripts/testbed-slurm. The head is yet to be added.
  void start_slurm(const std::string& nodes);
  /// `more` are attributes and children of its <host>, from the first attribute on.
  void add_head(const std::string& more = "/>");
  void start_with_head(const std::string& nodes) { start_slurm(nodes), add_head(); }
  void TearDown() override;

  /// All the cluster's machines see it.
  [[nodiscard]] std::filesystem::path shared() const { return folder() / "cluster"; }
  /// On the head, the bash code runs in place of that program. It has the real one as `real`, and
  /// starts in shared(), where each call is a line of PROGRAM.calls.
  void wrap(const std::string& program, const std::string& code = "real \"$@\"");
  int calls_of(const std::string& program);

  /// The jobs that Slurm has, as squeue shows them in that format.
  std::string queue(const std::string& format = "%i", const std::string& flags = "");
  void await_empty_queue();
  /// A field of the first pool in `faust pool ls --all --json`.
  std::string pool(const std::string& field);
  void await_pool(const std::string& field, const std::string& value);
  std::string await_reason(const std::string& selector, const std::string& words);
  void signal_head_agent(const std::string& name);

  /// Shell code for a task, which passes once open_cluster_gate() is called.
  std::string cluster_gate();
  void open_cluster_gate() { open_gate(shared() / "gate"); }
};

}  // namespace faust::test
