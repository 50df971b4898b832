#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "agents/cache/depot.hpp"
#include "agents/execute/porter.hpp"
#include "agents/execute/program.hpp"
#include "agents/execute/task_files.hpp"
#include "framework/data/file_names.hpp"
#include "framework/data/gather.hpp"
#include "framework/data/safe_folder.hpp"
#include "framework/formats/text.hpp"

namespace faust::agent {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using data::found_file;
using formats::in_quotes;

// File systems round times down, and a file server has a clock of its own.
constexpr std::time_t clock_slack = 2;

class collection {
 public:
  collection(depot& files, task_files& task) : files_(files), task_(task) {}

  store::made_files run(std::vector<found_file>&& chosen = {}) {
    for (auto& file : chosen) found_.try_emplace(std::string(file.name), std::move(file));
    for (const auto& output : task_.outputs) add_declared(output);
    if (task_.outputs.empty() && task_.replicated_outputs.empty() &&
        task_.of->job.hands_on_files()) {
      add_new(task_.in_place
                  ? data::gather_changed(task_.folder, task_.started - clock_slack, files_.home())
                  : data::gather(task_.folder, "."));
    }
    for (const auto& [name, stand_in] : task_.logs) {
      for (auto& file : data::gather("/", stand_in)) {
        file.name = name;
        file.mode = 0666 & ~task_.of->job.umask;
        if (std::ranges::count(task_.outputs, name) == 0) file.mode |= store::file_entry::log_bit;
        found_.insert_or_assign(name, std::move(file));
      }
    }
    if (found_.size() > data::most_files)
      throw error(
          fmt::format("it made more than {} files; pack them into an archive", data::most_files));
    for (auto each = found_.begin(); each != found_.end();)
      each = has_digest(each->second) ? std::next(each) : found_.erase(each);
    // Links first, since what they point to may be about to move.
    for (const bool own : {false, true}) {
      for (auto& [name, file] : found_) {
        if (!task_.in_place && !file.path.empty() && is_own_file(task_, name, file.status) == own)
          keep(file, own);
      }
    }
    std::vector<store::file_entry> entries;
    for (auto& [name, file] : found_) entries.push_back(std::move(file));
    return {store::listing(std::move(entries)), task_.in_place ? task_.folder.native() : ""};
  }

 private:
  void add_declared(const std::string& output) {
    if (!data::name_below(task_.folder, output))
      throw missing_output("its output " + in_quotes(output) + " is outside its folder");
    std::vector<found_file> matches;
    const bool written_elsewhere = task_.logs.contains(output);
    const auto look = [&] {
      return written_elsewhere || !(matches = data::gather(task_.folder, output)).empty();
    };
    if (!await_file(task_, task_.folder / output, task_.in_place ? lag_ends_ : store::clock::now(),
                    look))
      throw missing_output("it ended well, but did not make " + in_quotes(output));
    std::error_code absent;
    if (!fs::exists(task_.folder / output, absent)) return add_new(std::move(matches));
    for (auto& file : matches) found_.insert_or_assign(std::string(file.name), std::move(file));
  }

  // A pattern also fits the task's inputs and, in the submitter's folder, other tasks' files.
  void add_new(std::vector<found_file>&& candidates) {
    for (auto& file : candidates) {
      const auto input = task_.input_stamps.find(file.name);
      const bool is_old = task_.in_place ? file.status.st_ctime < task_.started - clock_slack
                                         : input != task_.input_stamps.end() &&
                                               input->second == data::stamp_of(file.status);
      if (task_.in_place) file.mode |= store::file_entry::guess_bit;
      if (!is_old && data::is_safe_name(file.name)) found_.try_emplace(file.name, std::move(file));
    }
  }

  static bool has_digest(found_file& file) {
    try {
      data::take_digest(file);
      return true;
    } catch (const invalid_input&) {
      if (!file.is_guess()) throw;
      return false;
    }
  }

  void keep(found_file& file, bool may_move) {
    const auto path = std::exchange(file.path, "");
    if (file.size == 0) return;
    if (file.size <= largest_enclosed && (enclosed_ += file.size) <= most_enclosed) {
      file.content = store::read_file(path);
      if (file.content) return;
    }
    auto& cache = files_.cache();
    if (may_move && cache.admit(path, file.digest)) return;
    const auto draft = cache.part_of(fmt::format("{}-{}", file.digest, store::random_token()));
    try {
      data::copy_content(store::descriptor::open(path, O_RDONLY),
                         store::descriptor::open(draft, O_WRONLY | O_CREAT));
      if (!cache.admit(draft, file.digest)) throw error(store::system_message());
    } catch (const error& problem) {
      fs::remove(draft);
      files_.fail_to_keep(file.name, problem);
    }
  }

  depot& files_;
  task_files& task_;
  store::clock::time_point lag_ends_ = store::clock::now() + file_system_lag;
  std::map<std::string, found_file> found_;
  std::int64_t enclosed_ = 0;
};

}  // namespace

bool is_own_file(const task_files& task, const std::string& name, const struct stat& status) {
  std::error_code unreadable;
  return status.st_nlink == 1 && fs::canonical(task.folder / name, unreadable) ==
                                     fs::weakly_canonical(task.folder, unreadable) / name;
}

bool await_file(const task_files& task, const fs::path& file, store::clock::time_point deadline,
                const std::function<bool()>& holds) {
  for (auto pause = 10ms; !holds(); pause = std::min(2 * pause, 500ms)) {
    if (task.abandoned || store::clock::now() >= deadline) return false;
    std::this_thread::sleep_for(pause);
    // Opening a folder makes an NFS client forget that the file was not in it.
    store::descriptor::open(file.parent_path(), O_RDONLY | O_DIRECTORY);
  }
  return true;
}

void collect_files(depot& files, task_files& task, std::vector<found_file> chosen) {
  task.made = collection(files, task).run(std::move(chosen));
}

std::optional<store::outcome> collect_outputs(depot& files, task_files& task) {
  try {
    write_replicated_outputs(files, task);
    task.made = collection(files, task).run();
    return std::nullopt;
  } catch (const abandonment&) {
    return failure(store::cause::preempted, "");
  } catch (const missing_output& problem) {
    return failure(task.abandoned ? store::cause::preempted : store::cause::output_missing,
                   problem.what());
  } catch (const std::exception& problem) {
    return failure(store::cause::output_failed, problem.what());
  }
}

}  // namespace faust::agent
