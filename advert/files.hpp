#pragma once

#include <string>
#include <vector>

#include "advert/client.hpp"
#include "advert/submission.hpp"

// The files that tasks take and make.
namespace faust::store {

std::vector<file_entry> read_listing(client& store, std::int64_t id);

/// The task that made a file.
struct producer {
  job_id job = 0;
  position at = 0;
  int generation = 0;
  std::string label;  // as users select it
  bool may_rerun = false;
  std::string host;
  std::string folder;       // where it left the file, unless it had a sandbox
  bool is_current = false;  // it is not being run again
};

struct input_file : file_entry {
  std::optional<producer> made_by;
};

/// What a task gets beside its job's listing: its own files, then its parents', the newest last.
std::vector<input_file> read_inputs(client& store, job_id job, position at);

struct checkpoint {
  std::vector<file_entry> files;
  std::vector<file_entry> fallback;  // an earlier one, in case these are lost
  std::string folder;                // where the files lie, unless the task had a sandbox
  double age = 0;                    // seconds
};

std::optional<checkpoint> read_checkpoint(client& store, job_id job, position at);

struct task_outputs {
  position at = 0;
  int generation = 0;
  std::string folder;
  std::vector<file_entry> files;
};

/// Of up to `most` done tasks from the front of the range.
std::vector<task_outputs> read_outputs(client& store, const task_range& range, int most);
/// Caches may then let these tasks' files go.
void note_fetched(client& store, job_id job, const std::vector<task_outputs>& tasks);

/// Records the listings, with `holder` as the host that can read their files at their paths.
void intern_listings(client& store, const std::vector<const listing*>& listings,
                     const std::optional<std::string>& holder);

/// Gives a job in the store the listings that it has here, which must have been interned.
void replace_inputs(client& store, const new_job& job);

}  // namespace faust::store
