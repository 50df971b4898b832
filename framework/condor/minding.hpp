#pragma once

#include "advert/steps.hpp"
#include "framework/condor/settings.hpp"

namespace faust::condor {

/// The tasks of one submit file, as the store has them.
class queued_cluster {
 public:
  queued_cluster(store::client& store, store::job_id leader);

  [[nodiscard]] store::client& store() const { return store_; }
  [[nodiscard]] store::job_id leader() const { return leader_; }
  [[nodiscard]] const std::map<store::job_id, store::job_record>& rows() const { return rows_; }
  [[nodiscard]] std::int64_t size() const;
  /// Quick if neighbours are asked for in order.
  settings settings_at(store::job_id row, store::position at);

 private:
  store::client& store_;
  store::job_id leader_;
  std::map<store::job_id, store::job_record> rows_;
  store::task_range cached_;
  store::parameter_table cells_;
};

struct homecoming {
  std::vector<std::string> problems;
  bool runs_again = false;  // a task's files were lost
};

/// Puts the files of the tasks that have left their sandboxes where their submit file says.
homecoming bring_home(queued_cluster& tasks);

struct cluster_state {
  std::vector<store::task_range> awaited;        // none once all have ended
  std::optional<double> seconds;                 // until the next look is due in any case
  std::vector<store::proc_record> unsuccessful;  // the one that failed first is first
  std::vector<std::string> problems;
};

/// Brings files home, and applies periodic policies. The tasks of a DAG's node `fail_together`.
cluster_state mind(queued_cluster& tasks, bool fail_together);

}  // namespace faust::condor
