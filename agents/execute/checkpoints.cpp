#include "agents/execute/checkpoints.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "advert/files.hpp"
#include "agents/execute/porter.hpp"
#include "agents/execute/program.hpp"
#include "agents/log.hpp"
#include "framework/data/file_names.hpp"
#include "framework/data/gather.hpp"

namespace faust::agent {
namespace {

namespace fs = std::filesystem;
using data::found_file;

// Above this, a copy on the cluster's file system will do for a node, and so will the files
// themselves for a task that has ended in the submitter's folder.
constexpr std::int64_t large_checkpoint = std::int64_t{64} << 20U;

std::vector<found_file> find_files(const std::string& folder,
                                   const std::vector<std::string>& patterns) {
  std::map<std::string, found_file> by_name;
  for (const auto& pattern : patterns) {
    for (auto& file : data::gather(folder, pattern)) {
      if (data::is_safe_name(file.name))
        by_name.try_emplace(std::string(file.name), std::move(file));
    }
  }
  std::vector<found_file> files;
  files.reserve(by_name.size());
  for (auto& [name, file] : by_name) files.push_back(std::move(file));
  return files;
}

std::string stamp_of(const std::vector<found_file>& files) {
  std::string stamp;
  for (const auto& file : files) {
    if (!file.path.empty()) stamp += file.name + '\0' + data::stamp_of(file.status);
  }
  return stamp;
}

/// Copies of a checkpoint's files beside the cache, which are removed unless they are taken in.
class snapshot {
 public:
  snapshot(depot& files, const task_files& task) : files_(files), task_(task) {}
  snapshot(const snapshot&) = delete;
  snapshot& operator=(const snapshot&) = delete;
  ~snapshot() {
    std::error_code taken_in;
    for (const auto& draft : drafts_) fs::remove(draft, taken_in);
  }

  /// False if the file was written to meanwhile.
  bool add_copy(found_file file) {
    if (file.path.empty()) return add(std::move(file));
    const auto source = store::descriptor::open(file.path, O_RDONLY | O_NONBLOCK);
    struct stat before {};
    struct stat after {};
    if (::fstat(source.get(), &before) != 0) return false;
    file.path = drafts_.emplace_back(
        files_.cache().part_of(fmt::format("checkpoint-{}", store::random_token())));
    data::copy_content(source, store::descriptor::open(file.path, O_WRONLY | O_CREAT));
    if (::fstat(source.get(), &after) != 0 || ::stat(file.path.c_str(), &file.status) != 0)
      return false;
    return std::tie(before.st_size, before.st_mtim.tv_sec, before.st_mtim.tv_nsec) ==
               std::tie(after.st_size, after.st_mtim.tv_sec, after.st_mtim.tv_nsec) &&
           file.status.st_size == after.st_size && add(std::move(file));
  }

  bool add(found_file file) {
    if (!file.path.empty()) data::take_digest(file);
    if (file.size <= largest_enclosed && !file.path.empty() &&
        (enclosed_ += file.size) <= most_enclosed)
      file.content = store::read_file(std::exchange(file.path, ""));
    size_ += file.size;
    entries_.push_back(std::move(file));
    return true;
  }

  [[nodiscard]] std::int64_t size() const { return size_; }

  store::made_files into_store() {
    const auto store = files_.store();
    std::vector<const store::file_entry*> large;
    for (const auto& file : entries_) {
      if (!file.path.empty()) large.push_back(&file);
    }
    auto made = listed(false);
    // With its listing there, a purge will find what an interrupted deposit leaves.
    if (!large.empty()) store::intern_listings(*store, {&made.content}, std::nullopt);
    store::deposit(*store, large);
    return made;
  }

  store::made_files into_cache() {
    for (const auto& file : entries_) {
      if (!file.path.empty() && !files_.cache().admit(file.path, file.digest))
        throw error("cannot keep it: " + store::system_message());
    }
    return listed(false);
  }

  [[nodiscard]] store::made_files listed(bool with_paths) const {
    auto entries = entries_;
    for (auto& file : entries) file.path = with_paths ? file.path : "";
    return {store::listing(std::move(entries)), task_.in_place ? task_.folder.native() : ""};
  }

 private:
  depot& files_;
  const task_files& task_;
  std::vector<fs::path> drafts_;
  std::vector<store::file_entry> entries_;
  std::int64_t size_ = 0;
  std::int64_t enclosed_ = 0;
};

// Files that rest for a moment are most likely whole. A program that never rests gets the last try.
std::vector<found_file> find_resting(const task_files& task) {
  const std::chrono::duration<double> rest(std::min(task.of->job.checkpoint_every / 20, 2.0));
  auto found = find_files(task.folder, task.checkpoints);
  for (int tries = 0; tries < 3 && stamp_of(found) != task.saved_stamp; ++tries) {
    std::this_thread::sleep_for(rest);
    const auto before = stamp_of(std::exchange(found, find_files(task.folder, task.checkpoints)));
    if (stamp_of(found) == before) return found;
  }
  const auto is_cut_off = [](const found_file& file) {
    return !file.path.empty() && file.status.st_size == 0 &&
           std::time(nullptr) <= file.status.st_mtime + 1;
  };
  return std::ranges::any_of(found, is_cut_off) ? std::vector<found_file>() : found;
}

std::optional<store::made_files> save_ended(depot& files, task_files& task) {
  auto found = find_files(task.folder, task.checkpoints);
  if (stamp_of(found).empty()) return std::nullopt;
  std::int64_t size = 0;
  for (const auto& file : found) size += file.status.st_size;
  const bool stays = task.in_place && size > large_checkpoint;
  snapshot copies(files, task);
  for (auto& file : found) {
    const bool may_move = !task.in_place && is_own_file(task, file.name, file.status);
    if (!(stays || may_move ? copies.add(std::move(file)) : copies.add_copy(std::move(file))))
      throw error("something is still writing it");
  }
  return stays ? copies.listed(true) : copies.into_cache();
}

std::optional<data::no_copy> place_all(const std::vector<store::file_entry>& files,
                                       porter& carrier) {
  std::vector<const store::file_entry*> absent;
  for (const auto& file : files) {
    if (!carrier.place_at_hand(file)) absent.push_back(&file);
  }
  std::optional<data::no_copy> lost;
  carrier.fetch(absent, [&](std::size_t, const data::no_copy& why) { lost.emplace(why); });
  return lost;
}

}  // namespace

std::string stamp_of_checkpoint(const std::string& folder,
                                const std::vector<std::string>& patterns) {
  try {
    return stamp_of(find_files(folder, patterns));
  } catch (const error& problem) {
    return problem.what();
  }
}

std::optional<store::made_files> save_running(depot& files, task_files& task) {
  auto found = find_resting(task);
  const auto stamp = stamp_of(found);
  if (stamp.empty() || stamp == task.saved_stamp) return std::nullopt;
  snapshot copies(files, task);
  for (auto& file : found) {
    if (!copies.add_copy(std::move(file))) return std::nullopt;
  }
  auto made = files.is_on_a_node && copies.size() > large_checkpoint ? copies.into_cache()
                                                                     : copies.into_store();
  task.saved_stamp = stamp;
  return made;
}

std::optional<store::outcome> keep_checkpoint(depot& files, task_files& task) {
  try {
    task.last_checkpoint = save_ended(files, task);
    return std::nullopt;
  } catch (const std::exception& problem) {
    return failure(store::cause::output_failed,
                   std::string("its checkpoint was not saved: ") + problem.what());
  }
}

void restore_checkpoint(depot& files, task_files& task, porter& carrier) {
  const auto saved = store::read_checkpoint(*files.store(), task.key.job, task.key.at);
  // In the folder that it was saved from, the files are the same or newer.
  if (!saved ||
      (task.in_place && saved->folder == task.folder && !task.of->job.folder_mark.empty()))
    return;
  const auto lost = place_all(saved->files, carrier);
  if (!lost) return;
  std::error_code absent;
  for (const auto& file : saved->files) {
    if (!task.in_place && !file.is_folder()) fs::remove(task.folder / file.name, absent);
  }
  const bool falls_back = !saved->fallback.empty() && !place_all(saved->fallback, carrier);
  if (!falls_back && lost->holder_is_absent) {
    throw error(
        fmt::format("cannot get its checkpoint: {}; `faust retry` once that is back, or removed",
                    lost->what()));
  }
  log::warn(fmt::format("job {} starts from {}, as its last checkpoint is lost: {}",
                        task.of->job.leader, falls_back ? "an earlier one" : "the beginning",
                        lost->what()));
}

}  // namespace faust::agent
