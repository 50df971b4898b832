#include <fmt/core.h>

#include "advert/control.hpp"
#include "advert/files.hpp"
#include "framework/condor/minding.hpp"
#include "framework/condor/transfer.hpp"
#include "framework/condor/user_log.hpp"
#include "framework/data/download.hpp"
#include "framework/data/safe_folder.hpp"
#include "framework/formats/text.hpp"

namespace faust::condor {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

struct parcel : store::file_entry {
  std::string folder;
  std::size_t task = 0;
};

class bearer {
 public:
  explicit bearer(queued_cluster& tasks)
      : tasks_(tasks), source_(tasks.store(), {{}, [] {}, 15s}) {}

  void bring(const std::vector<store::homeward_files>& ended) {
    std::vector<parcel> parcels;
    std::map<std::string, std::string> events;
    for (std::size_t n = 0; n < ended.size(); ++n) {
      const auto& one = ended[n];
      const auto task = tasks_.settings_at(one.task.job, one.task.at);
      for (const auto& file : one.files) {
        const auto place = destination_of(task, file.name);
        if (!place) continue;
        // The user has named the place, so a link there leads to where the file is meant to be.
        std::error_code left_to_delivery;
        const auto path =
            fs::weakly_canonical(fs::path(place->folder) / place->name, left_to_delivery);
        if (path == "/dev/null") continue;
        const bool is_linked =
            fs::is_symlink(fs::path(place->folder) / place->name, left_to_delivery);
        parcels
            .emplace_back(parcel{file, is_linked ? path.parent_path().native() : place->folder, n})
            .name = is_linked ? path.filename().native() : place->name;
      }
      if (!task.has(key::log)) continue;
      events[task[key::log]] += executing_event(task, one.host, one.started_at) +
                                ended_event(task, one.result, one.started_at + one.result.wall);
    }
    std::vector<const store::file_entry*> entries;
    entries.reserve(parcels.size());
    for (const auto& file : parcels) entries.push_back(&file);
    std::vector<store::task_range> lost;
    source_.for_each(entries, [&](std::size_t n, const store::whereabouts& places) {
      const auto& [job, at, generation, number] = ended[parcels[n].task].task;
      if (!deliver(parcels[n], places, job, at)) lost.push_back({job, at, at + 1});
    });
    source_.report(std::nullopt);
    for (const auto& [log, text] : events) append_events(log, text);
    if (!lost.empty())
      result.runs_again |= store::retry(tasks_.store(), lost, {store::cause::success}) > 0;
    if (result.problems.empty()) sign_for(ended);
  }

  homecoming result;

 private:
  // False if no one has it.
  bool deliver(const parcel& file, const store::whereabouts& places, store::job_id job,
               store::position at) {
    try {
      if (fs::is_other(fs::path(file.folder) / file.name))
        throw error("a device or a pipe has that name; choose another");
      const data::safe_folder folder(file.folder);
      if (file.is_folder()) {
        folder.make_folder(file.name);
        return true;
      }
      return folder.write(file, true, [&](const store::descriptor& part) {
        data::incoming target(file, part);
        if (!source_.read_shared(places, target)) source_.download(places, target);
        return true;
      });
    } catch (const store_unreachable&) {
      throw;
    } catch (const data::no_copy&) {
      return false;
    } catch (const std::exception& problem) {
      result.problems.push_back(fmt::format("the output {} of job {}.{} cannot come home: {}",
                                            formats::in_quotes(file.name), tasks_.leader(),
                                            tasks_.rows().at(job).index_at(at), problem.what()));
      return true;
    }
  }

  void sign_for(const std::vector<store::homeward_files>& ended) {
    std::map<store::job_id, std::vector<store::task_outputs>> fetched;
    for (const auto& one : ended)
      fetched[one.task.job].push_back({one.task.at, one.task.generation, "", {}});
    store::note_home(tasks_.store(), ended);
    for (const auto& [job, outputs] : fetched) store::note_fetched(tasks_.store(), job, outputs);
  }

  queued_cluster& tasks_;
  data::downloader source_;
};

}  // namespace

// After a problem the files stay in the store, for `faust retry` to bring once it is mended.
homecoming bring_home(queued_cluster& tasks) {
  constexpr int page = 256;
  bearer all(tasks);
  for (bool has_more = true; has_more && all.result.problems.empty();) {
    const auto ended = store::read_homeward(tasks.store(), tasks.leader(), page);
    if (!ended.empty()) all.bring(ended);
    has_more = ended.size() == page;
  }
  return std::move(all.result);
}

}  // namespace faust::condor
