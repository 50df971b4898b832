#include "framework/job/fetch.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "advert/files.hpp"
#include "advert/reader.hpp"
#include "framework/data/download.hpp"
#include "framework/data/file_names.hpp"
#include "framework/data/safe_folder.hpp"
#include "framework/formats/placeholders.hpp"
#include "framework/formats/text.hpp"

namespace faust::job {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

struct wanted_file : store::file_entry {
  std::string task;
};

class fetcher {
 public:
  fetcher(store::client& store, const std::string& folder)
      : store_(store), path_(folder), folder_(folder), source_(store, {{}, [] {}, 15s}) {}

  void fetch(const selected& some) {
    constexpr int page = 256;
    for (auto rest = some.range(); rest.lo < rest.hi;) {
      const auto tasks = store::read_outputs(store_, rest, page);
      const auto problems_before = result.problems.size();
      std::vector<wanted_file> files;
      for (const auto& task : tasks) choose(*some.row, task, files);
      std::vector<const store::file_entry*> entries(files.size());
      std::ranges::transform(files, entries.begin(), [](const auto& file) { return &file; });
      source_.for_each(entries,
                       [&](std::size_t n, const auto& places) { bring(files[n], places); });
      source_.report(std::nullopt);
      if (result.problems.size() == problems_before)
        store::note_fetched(store_, some.row->id, tasks);
      rest.lo = tasks.size() < page ? rest.hi : tasks.back().at + 1;
    }
  }

  fetched result;

 private:
  // Tasks that each have a folder of their own get it here too.
  std::string prefix_for(const store::job_record& row, store::position at) {
    if (row.subfolder.empty()) return "";
    const auto cells = store::read_parameters(store_, row, {at, at + 1}).row_at(at);
    const auto own = row.is_array
                         ? formats::expand(row.subfolder, {row.index_at(at), row.columns, cells})
                         : row.subfolder;
    const auto name = data::name_in_sandbox(
        own.starts_with('/') ? fs::absolute(path_).native() : row.folder, own);
    return name.empty() ? "" : name + "/";
  }

  void choose(const store::job_record& row, const store::task_outputs& task,
              std::vector<wanted_file>& files) {
    const auto prefix = prefix_for(row, task.at);
    std::error_code elsewhere;
    const bool made_here =
        !task.folder.empty() && fs::equivalent(task.folder, path_ / prefix, elsewhere);
    for (const auto& made : task.files) {
      wanted_file file{made, task_id(row, task.at)};
      file.name.insert(0, prefix);
      const auto [first, is_new] =
          seen_.try_emplace(file.name, file.digest, file.task, file.is_guess());
      auto& [digest, maker, was_guessed] = first->second;
      if (!is_new && (digest == file.digest || (file.is_guess() && !was_guessed))) continue;
      if (!is_new && !was_guessed && !made_here) {
        result.problems.push_back(
            fmt::format("jobs {} and {} both made {}, and it has the first's; fetch the other with "
                        "--to another folder",
                        maker, file.task, formats::in_quotes(file.name)));
        continue;
      }
      was_guessed = file.is_guess();
      // What the user has done to a file since it was made in this very folder is left alone.
      if ((made_here && fs::exists(path_ / file.name, elsewhere)) ||
          (!file.is_folder() && folder_.holds(file))) {
        if (is_new) result.files.push_back(file.name);
      } else {
        files.push_back(std::move(file));
      }
    }
  }

  void bring(const wanted_file& file, const store::whereabouts& places) {
    try {
      if (file.is_folder()) return folder_.make_folder(file.name);
      folder_.write(file, true, [&](const store::descriptor& part) {
        data::incoming target(file, part);
        if (!source_.read_shared(places, target)) source_.download(places, target);
        return true;
      });
      result.files.push_back(file.name);
      result.copied += file.size;
    } catch (const store_unreachable&) {
      throw;
    } catch (const data::no_copy& lost) {
      if (file.is_guess() && !lost.holder_is_absent) return;
      result.problems.push_back(
          fmt::format("job {0}: cannot get {1}: {2}. {3}run the task again, done though it is: "
                      "`faust retry {0} --cause success`",
                      file.task, formats::in_quotes(file.name), lost.what(),
                      lost.holder_is_absent ? "Fetch again when that is back; or " : "You can "));
    } catch (const error& problem) {
      result.problems.push_back(
          fmt::format("job {}: {}: {}", file.task, formats::in_quotes(file.name), problem.what()));
    }
  }

  store::client& store_;
  fs::path path_;
  data::safe_folder folder_;
  data::downloader source_;
  std::map<std::string, std::tuple<std::string, std::string, bool>> seen_;
};

}  // namespace

fetched fetch(store::client& store, const selection& tasks, const std::string& folder) {
  fetcher all(store, folder);
  // An HTCondor job's files come home by themselves.
  for (const auto& some : tasks) {
    if (some.row->condor.empty() && !some.row->is_step()) all.fetch(some);
  }
  return std::move(all.result);
}

}  // namespace faust::job
