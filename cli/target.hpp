#pragma once

#include "advert/reader.hpp"
#include "cli/command.hpp"
#include "framework/job/selector.hpp"

namespace faust::cli {

/// The store, and the tasks in it that a command line selects.
struct target {
  /// What is meant when there is no SEL and no --app.
  enum class fallback { nothing, last_job, unfinished_jobs };

  target(const invocation& line, fallback otherwise);

  void start_agent() const;
  /// Keeps the jobs that have ended, or else those that have not.
  void keep_jobs(bool ended);

  store::client store;
  job::selection tasks;
};

/// Visits the tasks in order, reading a page at a time. Each comes with its parameters.
using task_visitor = std::function<void(const store::job_record&, const store::task_record&,
                                        const std::vector<std::string>&)>;
void for_each_task(store::client& store, const job::selection& tasks, store::task_filter filter,
                   const task_visitor& visit);

}  // namespace faust::cli
