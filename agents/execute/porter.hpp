#pragma once

#include "agents/cache/depot.hpp"
#include "agents/execute/task_files.hpp"
#include "framework/data/download.hpp"
#include "framework/data/safe_folder.hpp"

namespace faust::agent {

/// Thrown on the thread that works for a task, once that is no longer wanted.
struct abandonment {};

/// Puts files in a task's folder, from the cache or from wherever they are.
class porter {
 public:
  using loss_handler = std::function<void(std::size_t, const data::no_copy&)>;

  porter(depot& files, task_files& task)
      : files_(files), task_(task), folder_(task.folder), peers_(files) {}

  [[nodiscard]] const data::safe_folder& folder() const { return folder_; }
  void go_on() const;
  /// False if it has to be fetched.
  bool place_at_hand(const store::file_entry& file);
  /// `on_loss` gets the place of each that no one has.
  void fetch(const std::vector<const store::file_entry*>& absent, const loss_handler& on_loss);

 private:
  bool copy_from_cache(const store::file_entry& file);
  void fetch_one(data::downloader& source, const store::file_entry& file,
                 const store::whereabouts& places);

  depot& files_;
  task_files& task_;
  data::safe_folder folder_;
  data::peer_client peers_;
};

}  // namespace faust::agent
