#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The store's records. schema/migrations says what each field means.
namespace faust::store {

using job_id = std::int64_t;
/// A task's place in its job, from 0. Users see its index instead.
using position = std::int64_t;

struct run {
  position lo = 0;
  position hi = 0;
  bool operator==(const run&) const = default;
};

struct task_range {
  job_id job = 0;
  position lo = 0;
  position hi = 0;
};

enum class cause {
  success,
  exit_code,
  signal,
  time_limit,
  out_of_memory,
  program_not_found,
  not_executable,
  bad_interpreter,
  folder_not_found,
  setup_failed,
  output_failed,
  launch_failed,
  preempted,
  lost,
  killed_agent,
  canceled,
  dependency,
  max_fails,
  input_failed,
  input_lost,
  output_missing,
  gang,
  exception,
  caller,
  sibling,
  outrun,
  requeued,
  held,
  removed,
  aborted,
  outdated,
  waiting
};

const std::vector<std::string_view>& cause_names();
std::string_view name_of(cause why);
std::optional<cause> cause_named(std::string_view name);

/// What a task needs, or what a host has.
struct amounts {
  int cores = 1;
  std::int64_t memory = 0;
  int gpus = 0;
  std::map<std::string, std::int64_t> resources;
  bool operator==(const amounts&) const = default;
};

/// Among a class's hosts, it comes before the name of a pool in which each task is a batch job.
inline constexpr std::string_view batch_prefix = "batch:";

/// A folder that a host must see, with its mark and the machine that is sure to.
struct wanted_folder {
  std::string path;
  std::string mark;
  std::string machine;
  bool operator==(const wanted_folder&) const = default;
};

/// What tasks ask of a host. Matching is done once for each.
struct task_class {
  int id = 0;
  amounts needs;
  std::vector<std::string> hosts;
  std::string requirements;  // these three are in the ClassAd language
  std::string preference;
  std::string attributes;
  std::string owner;
  int gang_size = 0;
  bool is_nice = false;
  wanted_folder folder = {};

  /// Its tasks take no room, on the one host that it names.
  [[nodiscard]] bool is_of_errands() const { return needs.cores == 0; }
  [[nodiscard]] bool is_for_batch_jobs() const {
    return !hosts.empty() && hosts[0].starts_with(batch_prefix);
  }
};

enum class form { calls, map, loop, fold, all, first };
std::string_view name_of(form shape);
form form_named(std::string_view name);

/// Of a job whose tasks are functions.
struct function_work {
  form shape = form::calls;
  std::string arguments = {};
  std::int64_t end_index = 0;
  bool duplicates = false;
  std::vector<std::string> callee_hosts = {};
};

enum class job_role { none, node, final, overseer };
std::string_view name_of(job_role role);
job_role role_named(std::string_view name);

/// What an agent must know of a job to run its tasks. Strings are bytes; empty means unset.
struct launch {
  job_id id = 0;
  job_id leader = 0;
  std::int64_t first_index = 0;
  std::int64_t index_step = 1;
  bool is_array = false;
  std::vector<std::string> command;
  std::vector<std::string> columns;
  std::string folder;
  std::string subfolder;
  bool shell = false;
  std::string setup;
  std::string output;
  std::string error_output;
  std::string machine;
  std::int64_t environment = 0;
  std::int64_t added_environment = 0;
  int umask = 0;
  double time_limit = 0;
  int warning_signal = 0;
  double warning_lead = 0;
  std::int64_t data_volume = 0;
  std::string folder_mark;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::int64_t input_listing = 0;
  bool more_inputs = false;
  bool travels = false;
  job_id purged_parent = 0;
  int gang_size = 0;
  bool is_mpi = false;
  std::vector<std::string> checkpoints;
  double checkpoint_every = 0;
  std::int64_t program = 0;  // the listing of an executable with its libraries
  std::string scheme;        // if its tasks go out in chunks, which their agents keep
  std::string condor;
  job_role role = job_role::none;
  std::optional<function_work> function;

  [[nodiscard]] bool is_step() const { return role != job_role::none && condor.empty(); }
  [[nodiscard]] bool is_overseer() const { return role == job_role::overseer; }
  [[nodiscard]] bool is_loop() const { return function && function->shape == form::loop; }
  [[nodiscard]] bool hands_on_files() const { return !outputs.empty() || data_volume > 0; }
  /// With its placeholders, if it has any.
  [[nodiscard]] std::string working_folder() const { return folder_below(subfolder); }
  [[nodiscard]] std::string folder_below(const std::string& path) const;
  [[nodiscard]] std::int64_t index_at(position at) const { return first_index + at * index_step; }
};

struct job_record : launch {
  std::string name;
  std::string key;
  int key_part = 0;
  std::vector<run> positions{{0, 1}};
  amounts needs;
  std::vector<std::string> hosts;
  std::string requirements;
  std::string preference;
  std::string attributes;
  bool is_nice = false;
  wanted_folder must_see;
  int priority = 0;
  double walltime = 0;
  std::int64_t throttle = 0;
  int retries = 0;
  std::int64_t max_fails = 0;
  std::vector<int> requeue_exits;
  bool no_rerun = false;
  bool submitted_held = false;
  double comm_ratio = 0;
  std::string comm_pattern;
  std::string cancellation;
  double retry_delay = 0;
  double rank = 0;

  // Filled in by the store. Times are seconds since 1970.
  std::string caller;  // as users select it
  std::string application;
  double submitted_at = 0;
  double elapsed = 0;

  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] position extent() const { return positions.back().hi; }
};

enum class edge_kind { done, any, each, choice };

struct edge {
  /// In place of the parent's `lo`, unless tasks are paired.
  static constexpr position whole_job = -1;

  task_range parent;
  job_id child = 0;
  edge_kind kind = edge_kind::done;
  std::int64_t shift = 0;
  std::optional<std::int64_t> bytes = {};  // from each task, if not all that it makes
};

/// The parameters of neighbouring tasks, packed.
struct parameter_chunk {
  run rows;
  std::string cells;
};

/// What a task wrote: the end is here, and a long stream's start is in a file on the host.
struct stream {
  std::int64_t size = 0;
  std::string tail;
  std::string file;
  std::int64_t file_size = 0;
};

/// How an attempt went. Times are in seconds.
struct outcome {
  cause why = cause::success;
  std::optional<int> exit_code;
  int signal = 0;
  std::string message;
  double wall = 0;
  double cpu = 0;
  std::int64_t peak_memory = 0;
};

struct attempt_key {
  job_id job = 0;
  position at = 0;
  int generation = 0;
  int number = 0;
  bool operator==(const attempt_key&) const = default;
};

/// A file or an empty folder, by its name below a task's folder.
struct file_entry {
  /// In the mode of a task's -o or -e file, which is for its user and not for its children.
  static constexpr int log_bit = 01000;
  /// In that of a file which changed while the task ran, in a folder that others use too.
  static constexpr int guess_bit = 02000;

  std::string name;
  int mode = 0;
  std::int64_t size = 0;
  std::string digest;                  // empty for a folder
  std::string path;                    // of the user's own file, if that is where it lies
  std::optional<std::string> content;  // of a small one, on its way to the store

  [[nodiscard]] bool is_guess() const { return (mode & guess_bit) != 0; }
  [[nodiscard]] bool is_folder() const { return digest.empty(); }
};

struct listing {
  listing() = default;
  /// The id comes from the files' names and contents.
  explicit listing(std::vector<file_entry> entries);

  std::int64_t id = 0;
  std::vector<file_entry> files;
};

/// Where, below an agent's folder, an attempt's long or unfinished output is.
std::string output_file_name(const attempt_key& attempt, bool errors);

/// The cells of the task at `at`, from chunks in order of position.
class parameter_table {
 public:
  parameter_table() = default;
  parameter_table(const std::vector<parameter_chunk>& chunks, std::size_t columns);
  [[nodiscard]] std::vector<std::string> row_at(position at) const;

 private:
  position first_ = 0;
  std::size_t columns_ = 0;
  std::vector<std::string> cells_;
};

/// The same for functions, whose chunks have a frame for each task.
class argument_table {
 public:
  argument_table() = default;
  explicit argument_table(const std::vector<parameter_chunk>& chunks);
  /// Empty if the tasks have no arguments of their own.
  [[nodiscard]] std::string_view frames_of(run tasks) const;

 private:
  position first_ = 0;
  std::string frames_;
  std::vector<std::size_t> starts_;
};

}  // namespace faust::store
