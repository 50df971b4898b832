#pragma once

#include <cstdint>
#include <faust/error.hpp>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

// What FAUST needs of a batch system. Sizes are bytes and times are seconds.
namespace faust::batch {

using words = std::vector<std::string>;
using variables = std::map<std::string, std::string>;

struct reply {
  int exit_code = 0;
  std::string out;
  std::string err;
};

/// Runs a program from PATH, with no shell. Throws error if it does not end in time.
using runner = std::function<reply(const words& command)>;

/// The system has said no, so it certainly has no such job.
class refusal : public error {
 public:
  using error::error;
};

struct request {
  std::string tag;        // letters, digits and dashes; it becomes the job's name
  std::string partition;  // empty for the default
  int nodes = 1;
  double walltime = 0;
  // For each node. With no cores here or in `arguments`, whole nodes are asked for.
  std::optional<int> cores;
  std::optional<std::int64_t> memory;
  std::optional<int> gpus;
  words arguments;     // the user's own
  std::string script;  // a file of /bin/sh code, which the nodes see
  std::string output;  // a file for both of its streams
};

struct listed_job {
  enum class phase {
    queued,
    stuck,  // it will not start unless someone steps in
    running,
    ended
  };

  std::string id;
  std::string tag;
  phase state = phase::queued;
  std::string reason;          // in the system's own words
  std::optional<double> left;  // of a running job
};

struct node_shape {
  int cores = 0;
  std::int64_t memory = 0;  // 0 if unknown
  int gpus = 0;
  bool operator==(const node_shape&) const = default;
};

struct census {
  std::string partition;
  bool is_default = false;
  int total = 0;  // these four are nodes
  int busy = 0;
  int down = 0;
  int queued = 0;      // that all users' waiting jobs ask for
  node_shape largest;  // the most of each that any node has
  std::optional<double> time_limit;
};

/// What a job has of the node that a process of it is on.
struct grant {
  std::string job_id;
  std::string node;
  int cores = 0;
  std::optional<std::int64_t> memory;
  words gpus;  // as CUDA_VISIBLE_DEVICES names them
};

/// A call that cannot tell the answer throws error, in the system's own words where it has any.
class system {
 public:
  system() = default;
  system(const system&) = delete;
  system& operator=(const system&) = delete;
  virtual ~system() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  /// A machine that has all these has the system.
  [[nodiscard]] virtual words programs() const = 0;
  /// Returns the partition that a user's arguments name, if any. Throws invalid_input for one that
  /// sets what a request does, or that would make more or less than one job.
  [[nodiscard]] virtual std::string check(const words& arguments) const = 0;
  /// The variable tells of a job that this process runs in, or changes what the programs print.
  [[nodiscard]] virtual bool is_stale(const std::string& variable) const = 0;
  /// Whether a job gets a variable of several lines whole. Bash's exported functions are such.
  [[nodiscard]] virtual bool passes_line_ends() const { return false; }

  /// Returns the job's id. After an error that is no refusal, the job may exist.
  [[nodiscard]] virtual std::string submit(const runner& run, const request& wanted) const = 0;
  /// The user's jobs, in one query. Output that may be cut short or empty by accident is an error.
  [[nodiscard]] virtual std::vector<listed_job> list(const runner& run,
                                                     const std::string& user) const = 0;
  /// Jobs that have ended already are no error.
  virtual void cancel(const runner& run, const words& ids) const = 0;
  [[nodiscard]] virtual std::vector<census> survey(const runner& run) const = 0;

  /// Shell code for a request's script: it runs the command once on each node, and ends with the
  /// last.
  [[nodiscard]] virtual std::string launch_code(const words& command) const = 0;
  /// The variable makes a program take itself for a rank of what this code starts.
  [[nodiscard]] virtual bool is_of_launch(const std::string& /*variable*/) const { return false; }
  /// For a process that this code started.
  [[nodiscard]] virtual grant granted(const variables& environment) const = 0;
};

const system& slurm();
const system& pbs();
const system& grid_engine();

const std::vector<const system*>& all_systems();
/// Throws invalid_input, listing the names.
const system& system_named(const std::string& name);

}  // namespace faust::batch
