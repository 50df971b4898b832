#pragma once

#include <sys/stat.h>

#include <atomic>
#include <filesystem>
#include <functional>
#include <map>

#include "advert/exchange.hpp"
#include "advert/files.hpp"
#include "framework/data/gather.hpp"

namespace faust::condor {
class settings;
}

namespace faust::agent {

class depot;

/// The files of one attempt. One thread at a time has it, but for `abandoned`, and for one that
/// saves its checkpoint while it runs.
struct task_files {
  std::shared_ptr<const store::granted_job> of;
  store::attempt_key key;
  std::filesystem::path folder;  // where it runs
  bool in_place = true;
  bool brings = false;
  bool collects = false;
  bool restores = false;  // a checkpoint
  std::vector<std::string> inputs;
  std::vector<std::string> outside_inputs;  // the names of those that came from outside its folder
  std::vector<std::string> outputs;         // by their names in a sandbox, as far as they have one
  std::map<std::string, std::string> logs;  // the files that stand in for -o and -e in a sandbox
  std::vector<std::string> replicated_inputs;  // as they were given
  std::vector<std::string> replicated_outputs;
  std::vector<std::string> checkpoints;
  std::filesystem::path program_folder;  // if it has brought its libraries

  std::shared_ptr<const condor::settings> condor;  // if its files go by HTCondor's rules
  store::outcome ending;                           // then, how its process ended

  std::atomic<bool> abandoned = false;
  std::time_t started = 0;
  std::map<std::string, std::string> input_stamps;
  std::optional<store::made_files> made;
  std::vector<store::attempt_key> producers_to_rerun;
  std::optional<store::made_files> last_checkpoint;
  std::string saved_stamp;  // of the checkpoint that was last saved while it ran
  bool is_running = false;
  bool is_being_saved = false;
};

// Files up to these sizes, each and together, travel with a report itself.
inline constexpr std::int64_t largest_enclosed = 16384;
inline constexpr std::int64_t most_enclosed = 65536;

/// The file is in the task's folder alone, and not by way of a link, so it may be moved.
bool is_own_file(const task_files& task, const std::string& name, const struct stat& status);

/// How long a file that another machine wrote may take to show on a shared file system.
inline constexpr std::chrono::seconds file_system_lag{10};

/// Waits up to `deadline` for something about a file to hold, and returns whether it did.
bool await_file(const task_files& task, const std::filesystem::path& file,
                store::clock::time_point deadline, const std::function<bool()>& holds);

class missing_output : public error {
 public:
  using error::error;
};

/// `others` are its other inputs, in the order of their names.
void bring_replicated_inputs(depot& files, task_files& task,
                             const std::vector<store::input_file>& others);
/// They get their copies now, and their names if the attempt wins.
void write_replicated_outputs(depot& files, const task_files& task);

// Each blocks, outlasts any outage of the store, and returns why the attempt fails, if it does.

/// Makes the sandbox, if the task has one, and puts its inputs in its folder.
std::optional<store::outcome> bring_inputs(depot& files, task_files& task);
/// Keeps the checkpoint of a task that has not succeeded.
std::optional<store::outcome> keep_checkpoint(depot& files, task_files& task);
/// Lists what the task has made, and moves it from a sandbox to the cache.
std::optional<store::outcome> collect_outputs(depot& files, task_files& task);
/// The same for these files alone.
void collect_files(depot& files, task_files& task, std::vector<data::found_file> chosen);
/// Keeps an HTCondor job's checkpoint or collects its outputs, as its ending and its submit file
/// have it.
std::optional<store::outcome> empty_condor_sandbox(depot& files, task_files& task);

}  // namespace faust::agent
