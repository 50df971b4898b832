#include <algorithm>

#include "agents/execute/program.hpp"
#include "agents/execute/task_files.hpp"
#include "framework/condor/policy.hpp"
#include "framework/condor/transfer.hpp"
#include "framework/condor/user_log.hpp"
#include "framework/data/file_names.hpp"
#include "framework/formats/text.hpp"

namespace faust::agent {
namespace {

namespace fs = std::filesystem;
namespace key = condor::key;
using data::found_file;
using store::cause;

class choice {
 public:
  explicit choice(const task_files& task) : task_(task) {}

  bool add(const std::string& name) {
    std::error_code absent;
    if (!fs::exists(task_.folder / name, absent)) return false;
    std::ranges::move(data::gather_as(name, task_.folder / name), std::back_inserter(files));
    return true;
  }

  // Only at the top, and no folders.
  void add_new() {
    for (const auto& entry : fs::directory_iterator(task_.folder)) {
      const std::string name = entry.path().filename();
      const auto input = task_.input_stamps.find(name);
      struct stat status {};
      if (::stat(entry.path().c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
          name != condor::job_ad_name && name != condor::machine_ad_name &&
          (input == task_.input_stamps.end() || input->second != data::stamp_of(status)))
        add(name);
    }
  }

  std::vector<found_file> files;

 private:
  const task_files& task_;
};

std::optional<store::outcome> save(depot& files, task_files& task) {
  task.checkpoints = task.condor->list(key::checkpoints);
  std::erase(task.checkpoints, "");
  task.checkpoints.insert(task.checkpoints.end(), {condor::output_name, condor::error_name});
  return keep_checkpoint(files, task);
}

// With HTCondor, a job that runs again is sent its inputs as its last run has returned them.
void carry_over(task_files& task) {
  const auto& own = *task.condor;
  auto kept = task.made->content.files;
  const auto inputs = own.list(key::inputs);
  std::erase_if(kept, [&](const store::file_entry& file) {
    const auto home = condor::destination_of(own, file.name);
    return !home || std::ranges::none_of(inputs, [&](const std::string& input) {
      return data::name_below(condor::path_in(own[key::folder], input),
                              condor::path_in(home->folder, home->name))
          .has_value();
    });
  });
  if (!kept.empty()) task.last_checkpoint = {store::listing(std::move(kept)), ""};
}

std::optional<store::outcome> collect(depot& files, task_files& task) {
  const auto& own = *task.condor;
  const auto& ending = task.ending;
  const bool has_succeeded =
      ending.signal == 0 && ending.exit_code == own.number(key::success_exit).value_or(0);
  choice chosen(task);
  for (const char* stream : {condor::output_name, condor::error_name}) chosen.add(stream);
  std::optional<store::outcome> problem;
  if (condor::has_exited(ending) && (has_succeeded || own[key::when] != "on_success")) {
    if (!own.has(key::outputs)) chosen.add_new();
    for (const auto& path : own.list(key::outputs)) {
      if (path.empty() || chosen.add(*data::name_below("/sandbox", path)) || !has_succeeded)
        continue;
      problem = failure(cause::output_missing,
                        "it ended well, but did not make " + formats::in_quotes(path));
    }
  }
  collect_files(files, task, std::move(chosen.files));
  const auto verdict = condor::judge_exit(own, ending, condor::wall_clock()).why;
  if (!own.has(key::checkpoints) && (verdict == cause::requeued || verdict == cause::held))
    carry_over(task);
  return problem;
}

}  // namespace

std::optional<store::outcome> empty_condor_sandbox(depot& files, task_files& task) {
  const auto& own = *task.condor;
  const auto why = task.ending.why;
  if (condor::has_checkpointed(own, task.ending) ||
      (why == cause::preempted && own[key::when] == "on_exit_or_evict"))
    return save(files, task);
  if (why == cause::preempted || why == cause::canceled || why == cause::lost) return std::nullopt;
  try {
    return collect(files, task);
  } catch (const std::exception& problem) {
    return failure(cause::output_failed, problem.what());
  }
}

}  // namespace faust::agent
