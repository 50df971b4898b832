#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "advert/files.hpp"
#include "agents/execute/checkpoints.hpp"
#include "agents/execute/porter.hpp"
#include "agents/execute/program.hpp"
#include "agents/workers/programs.hpp"
#include "framework/data/file_names.hpp"
#include "framework/data/gather.hpp"
#include "framework/formats/text.hpp"

namespace faust::agent {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using formats::in_quotes;
using store::input_file;

bool is_sure(const input_file& file) { return file.made_by && !file.is_guess(); }

// A parent's file takes the place of the job's own, and a later guess that of an earlier one.
std::vector<input_file> one_for_each_name(std::vector<input_file> all) {
  std::map<std::string, input_file> chosen;
  for (auto& file : all) {
    // A whole path stands for a replicated file, for the planner's sake.
    if ((file.mode & store::file_entry::log_bit) != 0 || data::is_replicated_input(file)) continue;
    const auto [place, is_new] = chosen.try_emplace(file.name, file);
    auto& other = place->second;
    if (is_sure(file) && is_sure(other) && file.digest != other.digest) {
      throw error(fmt::format(
          "its parents {} and {} both made {}; give each file its own name, like tile-{{}}.png",
          other.made_by->label, file.made_by->label, in_quotes(file.name)));
    }
    if (!is_new && !is_sure(other)) other = std::move(file);
  }
  std::vector<input_file> files;
  files.reserve(chosen.size());
  for (auto& [name, file] : chosen) files.push_back(std::move(file));
  return files;
}

class delivery {
 public:
  delivery(depot& files, task_files& task) : files_(files), task_(task), porter_(files, task) {}

  std::optional<store::outcome> run() {
    auto all = list();
    for (const auto& file : all) {
      if (file.made_by && !file.made_by->is_current)
        await(*file.made_by, "its parent " + file.made_by->label + " is being run again");
    }
    if (!producers_.empty()) return loss();
    const auto wanted = one_for_each_name(std::move(all));
    std::vector<const store::file_entry*> absent;
    for (const auto& file : wanted) {
      const bool is_there = task_.in_place && !file.is_folder() && was_left_here(file);
      if (!is_there && !porter_.place_at_hand(file)) absent.push_back(&file);
    }
    porter_.fetch(absent, [&](std::size_t n, const data::no_copy& lost) {
      note_loss(static_cast<const input_file&>(*absent[n]), lost);
    });
    if (!producers_.empty()) return loss();
    if (task_.restores) restore_checkpoint(files_, task_, porter_);
    if (task_.in_place) return std::nullopt;
    bring_replicated_inputs(files_, task_, wanted);
    check_declared(wanted);
    prepare_for_outputs(wanted);
    return std::nullopt;
  }

 private:
  void await(const store::producer& maker, const std::string& problem) {
    producers_[{maker.job, maker.at}] = maker.generation;
    if (first_loss_.empty()) first_loss_ = problem;
  }

  store::outcome loss() {
    for (const auto& [task, generation] : producers_)
      task_.producers_to_rerun.push_back({task.first, task.second, generation, 0});
    return failure(store::cause::input_lost, first_loss_);
  }

  [[nodiscard]] std::vector<input_file> list() const {
    const auto& job = task_.of->job;
    std::vector<input_file> all;
    if (job.input_listing != 0 && !task_.in_place) {
      const auto common = files_.listing(job.input_listing);
      for (const auto& file : *common) all.push_back({file, std::nullopt});
    }
    if (job.purged_parent != 0 && !task_.in_place)
      throw error(fmt::format("its parent {} was purged, with its files; submit both again",
                              job.purged_parent));
    if (!job.more_inputs) return all;
    for (auto& file : store::read_inputs(*files_.store(), job.id, task_.key.at)) {
      if (file.made_by || !task_.in_place) all.push_back(std::move(file));
    }
    return all;
  }

  [[nodiscard]] bool was_left_here(const input_file& file) const {
    if (file.made_by->folder != task_.folder) return false;
    const auto path = task_.folder / file.name;
    std::error_code absent;
    if (file.made_by->host != files_.host() && !file.is_guess())
      await_file(task_, path, lag_ends_, [&] {
        return fs::file_size(path, absent) == static_cast<std::uintmax_t>(file.size);
      });
    return file.is_guess() || fs::exists(path, absent);
  }

  void note_loss(const input_file& file, const data::no_copy& lost) {
    const auto& maker = file.made_by;
    // What was only guessed to be an output may have been another task's scratch file.
    if (file.is_guess() && !lost.holder_is_absent) return;
    const auto problem = fmt::format("cannot get {}{}: {}", in_quotes(file.name),
                                     maker ? " from job " + maker->label : "", lost.what());
    if (!maker)
      throw error(problem + (lost.holder_is_absent ? "; `faust retry` once that is back"
                                                   : "; submit the job again"));
    if (!maker->may_rerun)
      throw error(problem + "; that job has --no-rerun, so run it again yourself");
    await(*maker, problem);
  }

  void check_declared(const std::vector<input_file>& placed) const {
    for (const auto& input : task_.inputs) {
      if (!data::has_wildcards(input) && !fs::exists(task_.folder / input)) {
        throw error(fmt::format(
            "its input {} was not there at its submission, and no parent names it with --out",
            in_quotes(input)));
      }
    }
    for (const auto& file : placed) {
      const auto top = file.name.substr(0, file.name.find('/'));
      if (file.made_by && std::ranges::count(task_.outside_inputs, top) > 0) {
        throw error(
            fmt::format("its parent {} made {}, which is also the name in a sandbox of an input "
                        "from outside its folder; rename one",
                        file.made_by->label, in_quotes(top)));
      }
    }
  }

  // The folders that outputs go to are there in the submitter's folder, so the program expects
  // them.
  void prepare_for_outputs(const std::vector<input_file>& placed) {
    auto made = task_.outputs;
    made.insert(made.end(), task_.checkpoints.begin(), task_.checkpoints.end());
    for (const auto& output : task_.replicated_outputs) {
      if (output.ends_with('/')) made.push_back(data::name_in_sandbox("", output) + "/");
    }
    for (const auto& output : made) {
      const std::string above = fs::path(output).parent_path();
      if (data::is_safe_name(above) && !data::has_wildcards(above))
        porter_.folder().make_folder(above);
    }
    for (const auto& file : placed) {
      struct stat status {};
      if (task_.collects && ::stat((task_.folder / file.name).c_str(), &status) == 0)
        task_.input_stamps[file.name] = data::stamp_of(status);
    }
  }

  depot& files_;
  task_files& task_;
  porter porter_;
  store::clock::time_point lag_ends_ = store::clock::now() + file_system_lag;
  std::map<std::pair<store::job_id, store::position>, int>
      producers_;  // to wait for, with their generations
  std::string first_loss_;
};

}  // namespace

std::optional<store::outcome> bring_inputs(depot& files, task_files& task) {
  std::error_code left_to_the_shepherd;
  if (task.in_place && !fs::is_directory(task.folder, left_to_the_shepherd)) return std::nullopt;
  while (!task.abandoned) {
    try {
      if (!task.program_folder.empty())
        unpack_program(files, task.of->job.program, task.program_folder);
      return delivery(files, task).run();
    } catch (const abandonment&) {
      break;
    } catch (const store_unreachable&) {
      std::this_thread::sleep_for(500ms);
    } catch (const std::exception& problem) {
      return failure(store::cause::input_failed, problem.what());
    }
  }
  return failure(store::cause::canceled, "");
}

}  // namespace faust::agent
