#pragma once

#include <filesystem>

#include "framework/job/session.hpp"
#include "framework/workflow/workflow.hpp"

namespace faust::cli {

/// A WfFormat file's graph as one group of tasks, which sleep and write random bytes.
class replay {
 public:
  /// Run times and file sizes are multiplied by `scale`.
  replay(const std::string& file, const std::string& scale);

  [[nodiscard]] std::string summary() const;
  /// Each task gets the options in `model`. Returns the tasks, parents first.
  job::selection submit(job::session& session, const job::description& model) const;
  /// Removes the files that the tasks have made on this machine.
  void clear_up() const;

 private:
  [[nodiscard]] std::int64_t scaled(std::int64_t bytes) const;
  [[nodiscard]] double bytes_written() const;
  [[nodiscard]] job::description describe(int task, job::description model,
                                          const std::vector<std::string>& takes) const;

  double scale_;
  workflow::workflow flow_;
  std::filesystem::path folder_;
};

}  // namespace faust::cli
