#pragma once

#include "advert/hosts.hpp"
#include "advert/pools.hpp"
#include "advert/submission.hpp"
#include "framework/condor/plan.hpp"

// From submit files and DAGs to the store's rows.
namespace faust::condor {

/// One job on its way to the store.
struct draft {
  std::vector<store::new_job> rows;  // the first leads
  std::vector<store::edge> edges = {};
  std::map<std::int64_t, int> categories = {};
  std::map<std::string, std::string> events = {};  // for the users' logs, once it is submitted
};

/// What the translation must know of the store. A dry run has none.
class outlook {
 public:
  outlook() = default;
  explicit outlook(store::client& store) : store_(&store), hosts_(store::read_hosts(store)) {}

  /// Each is greater than the last. `expected` says how many more will be asked for.
  store::job_id next_id(std::size_t expected = 0);
  [[nodiscard]] const std::vector<store::host_record>& hosts() const { return hosts_; }
  /// Throws invalid_input if there is no such pool.
  std::string pool_for(const shape& task);

 private:
  store::client* store_ = nullptr;
  std::vector<store::host_record> hosts_;
  std::optional<std::vector<store::pool_record>> pools_;
  std::vector<store::job_id> ids_;  // the next is last
  store::job_id imagined_ = 0;
};

/// For people, and for the estimates that are learned from like commands.
std::vector<std::string> shown_command(const settings& own);

/// For the tasks that are submitted from one folder.
class row_maker {
 public:
  row_maker(std::string folder, const terms& given, outlook& store);

  /// Decides whether a task that leaves it open has its files transferred.
  void settle_transfer(proc& task) const;
  [[nodiscard]] store::new_job task_row(const shape& common, const settings& own) const;
  /// With no plan yet. The `file` is for people to see.
  [[nodiscard]] store::new_job step_row(store::job_role role, const std::string& file) const;

 private:
  std::string folder_;
  std::string mark_;
  const terms& given_;
  outlook& store_;
  bool may_travel_;
};

struct cluster {
  draft job;
  std::int64_t tasks = 0;
  bool is_gang = false;
  bool needs_minding = false;  // for its files or its periodic policies
};

/// All the tasks of a submit file, with `id` as their cluster's number, but no row's id. It reads
/// the files that they are to be sent. Throws invalid_input.
cluster draft_cluster(const submit_file& file, submit_context context, store::job_id id,
                      const terms& given, outlook& store, notes& noted);

/// For a node's submit file. The DAG's own state is left to the caller.
submit_context context_of(const node& one, store::job_id dag_id, int retry);
/// Whether the node's submit file or VARS may use any of these, which are in lower case.
bool mentions(const submit_file& file, const node& one, std::initializer_list<const char*> words);
submit_file submit_file_of(const node& one);
/// Of a node's own and those of the DAGs around it.
int sum_of_priorities(std::int64_t outer, std::int64_t own);

/// `dag_file` gets a rescue file beside it if the DAG fails. Throws invalid_input.
draft draft_dag(const dag& graph, const std::string& folder, const std::string& dag_file,
                store::job_id id, terms given, outlook& store, notes& noted);

}  // namespace faust::condor
