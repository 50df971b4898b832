#pragma once

#include <filesystem>

#include "framework/job/session.hpp"

namespace faust::cli {

/// A WfFormat file's graph as one group of tasks, which sleep and write random bytes.
class replay {
 public:
  /// Run times and file sizes are multiplied by `scale`.
  replay(const std::string& file, const std::string& scale);

  /// Each task gets the options in `model`. Returns them, in the order of their indices.
  job::selection submit(job::session& session, const job::description& model);
  /// Removes the folder that the tasks ran in on this machine.
  void clear_up() const;
  [[nodiscard]] std::string summary() const;

 private:
  struct graph;
  std::shared_ptr<const graph> graph_;
  double scale_;
  std::filesystem::path folder_;
};

}  // namespace faust::cli
