#pragma once

#include <condition_variable>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <set>

#include "advert/copies.hpp"
#include "advert/descriptor.hpp"

namespace faust::agent {

/// Files by digest, for any number of threads.
class file_cache {
 public:
  /// While it lives, no other thread receives that file, and none removes it.
  class turn {
   public:
    turn(file_cache& cache, std::string digest);
    turn(const turn&) = delete;
    turn& operator=(const turn&) = delete;
    turn(turn&&) = delete;
    turn& operator=(turn&&) = delete;
    ~turn();

   private:
    file_cache& cache_;
    std::string digest_;
  };

  explicit file_cache(std::filesystem::path folder);

  /// Empty if it is not here, or has been changed since it came.
  store::descriptor open(const std::string& digest);
  /// The same for a task. What an earlier agent left is read once, as a crash may have damaged it.
  store::descriptor open_checked(const std::string& digest, bool anew = false);
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] std::filesystem::path path_of(const std::string& digest) const {
    return folder_ / digest;
  }
  /// Where it is gathered until it is whole.
  [[nodiscard]] std::filesystem::path part_of(const std::string& digest) const {
    return folder_ / (digest + ".part");
  }
  /// Moves a file in, which has this digest. False if it is on another file system.
  bool admit(const std::filesystem::path& file, const std::string& digest);

  /// Unset, it is a tenth of the disk, and at most 50 GB.
  void set_limit(std::optional<std::int64_t> bytes);
  /// The store knows of all that came in before this moment. Returns whether trim() has work to do.
  bool note_reported(store::clock::time_point moment);
  [[nodiscard]] bool is_empty() const;
  [[nodiscard]] std::int64_t limit() const;

  using judge = std::function<std::vector<store::cache_standing>(const std::vector<std::string>&)>;
  struct trimmed {
    std::vector<std::string> spared;  // the spare files that it removed
    bool must_return = false;
  };
  /// Removes the spare files that were used longest ago, down to the limit; with `sweep`, also all
  /// that are unwanted.
  trimmed trim(bool sweep, const judge& standings_of);

 private:
  struct entry {
    std::int64_t size = 0;
    store::clock::time_point used;
    store::clock::time_point admitted;
    bool is_checked = false;
  };

  enum class check { if_touched, once, always };

  store::descriptor open(const std::string& digest, check when);
  void forget(const std::string& digest);
  /// For a file that another process put here.
  void notice(const std::string& name);
  void notice_all();
  void remove(const std::string& digest);

  std::filesystem::path folder_;
  mutable std::mutex mutex_;
  std::condition_variable turn_ended_;
  std::set<std::string> turns_;
  std::map<std::string, entry> entries_;
  std::int64_t size_ = 0;
  std::int64_t limit_ = 0;
  store::clock::time_point reported_;
  store::clock::time_point trimmed_up_to_;
  store::clock::time_point last_admitted_;
};

}  // namespace faust::agent
