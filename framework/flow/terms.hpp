#pragma once

#include <faust/flow/plan.hpp>
#include <map>

// What an application tells a flow's driver, and what that and its tasks tell each other.
namespace faust::dataflow {

using detail::flow_record;
using detail::step_call;
using record_sink = detail::flow_sink<flow_record>;

enum class source { text, records, items, runs };
enum class outlet { text, records, values, runs };

/// Replicated files that a stage reads, as a snapshot in the flow's folder.
struct input {
  std::string snapshot;
  std::string origin;       // as its user knows it
  bool is_awaited = false;  // it was still being saved, so the driver takes the snapshot
  FAUST_FIELDS(snapshot, origin, is_awaited);
};

/// By Hadoop's custom, for a path below a folder that is read.
inline bool is_hidden(std::string_view below) {
  return below.find("/.") != std::string_view::npos || below.find("/_") != std::string_view::npos;
}

struct stage {
  source kind = source::text;
  std::vector<input> inputs = {};
  std::vector<std::string> batches = {};  // of items, as records
  std::vector<std::size_t> parents = {};
  int partitions = 0;
  bool are_numbered = false;
  bool keeps_files_apart = false;
  std::vector<step_call> steps = {};
  FAUST_FIELDS(kind, inputs, batches, parents, partitions, are_numbered, keeps_files_apart, steps);
};

struct flow_terms {
  std::string folder;
  std::vector<stage> stages;  // each after its parents
  outlet result = outlet::values;
  std::vector<step_call> last_steps;
  std::string target;
  std::int64_t memory = 0;
  std::int64_t split_size = 0;
  std::int64_t cores = 0;
  int replicas = 0;
  bool overwrite = false;
  std::map<std::string, std::vector<std::string>> task_attributes;
  FAUST_FIELDS(folder, stages, result, last_steps, target, memory, split_size, cores, replicas,
               overwrite, task_attributes);
};

/// Between these, a run's size decides how many marks it has.
struct mark_count {
  std::int64_t least = 0;
  std::int64_t most = 0;
  FAUST_FIELDS(least, most);
};

/// What all tasks of a stage share.
struct stage_terms {
  std::string folder;
  source kind = source::text;
  std::vector<step_call> steps;
  outlet result = outlet::values;
  std::int64_t memory = 0;
  int replicas = 1;
  mark_count marks = {};
  bool are_numbered = false;
  FAUST_FIELDS(folder, kind, steps, result, memory, replicas, marks, are_numbered);
};

struct piece {
  std::int64_t edition = 0;
  std::int64_t start = 0;
  std::int64_t end = 0;
  std::int64_t file_size = 0;  // these two are not for a run
  std::string file = {};
  FAUST_FIELDS(edition, start, end, file_size, file);
};

/// The keys from `least` on, and below `limit`.
struct key_range {
  std::string least;
  std::optional<std::string> limit;
  FAUST_FIELDS(least, limit);
};

struct task {
  std::int64_t number = 0;
  std::vector<piece> pieces = {};
  std::string batch = {};
  key_range keys = {};
  std::int64_t largest_record = 0;
  FAUST_FIELDS(number, pieces, batch, keys, largest_record);
};

/// A run's keys before `at` are below `key`, and the rest are not.
struct mark {
  std::string key;
  std::int64_t at = 0;
  FAUST_FIELDS(key, at);
};

/// Records in the order of their keys. The first mark is its start.
struct run {
  std::vector<mark> marks;
  std::int64_t end = 0;
  std::int64_t largest_record = 0;
  FAUST_FIELDS(marks, end, largest_record);
};

struct outcome {
  std::int64_t lost = 0;  // an edition of runs that it could not read; then nothing else counts
  std::int64_t edition = 0;
  std::vector<run> runs;
  std::string values;
  std::int64_t records = 0;
  std::int64_t bytes_read = 0;
  std::int64_t bytes_at_hand = 0;
  FAUST_FIELDS(lost, edition, runs, values, records, bytes_read, bytes_at_hand);
};

/// Ends the task as a crash would, so that it is tried again.
class command_failed : public error {
 public:
  using error::error;
};

/// A flow's result, as its last step wrote it.
struct encoded_value {
  std::string bytes;
};

/// The functions that agents run: the driver, which mostly waits, and a task of a stage.
/// `awaited` are the results of the flows that it reads, for which it is thus made to wait.
encoded_value drive(const flow_terms& terms, const std::vector<std::int64_t>& awaited);
outcome run_task(const task& own, const stage_terms& terms);

}  // namespace faust::dataflow

template <>
struct faust::codec<faust::dataflow::encoded_value> {
  static void write(value_writer& out, const dataflow::encoded_value& value) {
    out.encoded(value.bytes);
  }
  static dataflow::encoded_value read(value_reader /*in*/) {
    throw error("a flow's result is read as its own type");
  }
};
