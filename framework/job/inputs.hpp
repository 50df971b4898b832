#pragma once

#include <functional>
#include <vector>

#include "advert/hosts.hpp"
#include "advert/stored_files.hpp"
#include "advert/submission.hpp"
#include "framework/job/selector.hpp"

// A job's files at its submission.
namespace faust::job {

/// Checks the names of the job's files, and lists its inputs and its program as they are now.
void list_inputs(store::new_job& job);
/// For a job from the store, whose parameters are read only if its files' names need them.
void list_inputs(store::new_job& job, const std::function<store::parameter_table()>& parameters);

/// Throws invalid_input if two of the parents' tasks are sure to hand the child the same name.
void check_parents_outputs(const selection& parents);

/// Whether one of the allowed hosts would run a task of this folder in a sandbox.
bool may_travel(const std::string& folder, const std::vector<std::string>& allowed,
                const std::vector<store::host_record>& hosts);

/// Marks the jobs whose folder some host does not see, and returns the inputs that the store is to
/// hold for sandboxes. With `store_is_here`, large ones stay for this machine's agent to serve.
std::vector<const store::file_entry*> plan_travel(const std::vector<store::new_job*>& jobs,
                                                  const std::vector<store::host_record>& hosts,
                                                  bool store_is_here);

/// Its inputs are there, unless a parent may make them, and its owner may write its outputs.
void check_replicated_files(const store::file_names& names, const store::new_job& job,
                            bool has_parents);

}  // namespace faust::job
