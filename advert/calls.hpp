#pragma once

#include <functional>

#include "advert/submission.hpp"

// What functions have returned, and the trees of jobs that they have started.
namespace faust::store {

struct values_page {
  form shape = form::calls;
  position size = 0;
  position end = 0;  // of the last task that it had
};

/// Visits, in order, the cells of the done tasks from the front of the range, up to about so many
/// bytes. It may begin earlier and end later. Throws not_found if the job was purged.
values_page read_values(client& store, const task_range& range, std::int64_t bytes,
                        const std::function<void(position, std::string_view)>& visit);

/// On return the store holds it, until the job is purged.
void keep_value(client& store, job_id job, const large_value& value);

struct culprit {
  std::string task;  // as users select it
  std::string function;
  cause why = cause::canceled;
  std::optional<int> exit_code;
  std::string message;
  std::string host;
  std::string exception;
  std::string stderr_end;
};

/// The task at the root of these tasks' failure, if any has failed or been canceled.
std::optional<culprit> read_culprit(client& store, const task_range& range);

struct callee {
  std::int64_t fingerprint = 0;
  job_id job = 0;
  position at = 0;
  position size = 0;  // of its job
};

/// What earlier attempts of the task have started, as far as that may still give a result.
std::vector<callee> read_callees(client& store, const attempt_key& task);

struct branches {
  std::vector<task_range> first;
  std::int64_t total = 0;
};

/// What these tasks have started, or what they join.
branches read_branches(client& store, const task_range& range, int most);

void cancel_source(client& store, const std::string& name);
bool is_source_canceled(client& store, const std::string& name);

}  // namespace faust::store
