#include "agents/cache/file_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "advert/digest.hpp"
#include "framework/data/cache_folder.hpp"

namespace faust::agent {
namespace {

namespace fs = std::filesystem;
using store::clock;

constexpr std::time_t seal = data::cache_seal;
using data::sealed_times;
constexpr std::time_t parts_kept_for = std::time_t{7} * 24 * 3600;

std::pair<std::time_t, long> file_clock_now() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return {now.tv_sec, now.tv_nsec};
}

// Another process keeps its draft's name until it has told the store, and dropping that changes the
// time.
bool is_being_added(const fs::path& file, std::pair<std::time_t, long> since) {
  constexpr std::time_t longest_wait = 60;
  struct stat status {};
  return ::stat(file.c_str(), &status) == 0 &&
         std::pair(status.st_ctim.tv_sec + (status.st_nlink > 1 ? longest_wait : 0),
                   status.st_ctim.tv_nsec) >= since;
}

}  // namespace

file_cache::turn::turn(file_cache& cache, std::string digest)
    : cache_(cache), digest_(std::move(digest)) {
  std::unique_lock lock(cache_.mutex_);
  cache_.turn_ended_.wait(lock, [&] { return cache_.turns_.insert(digest_).second; });
}

file_cache::turn::~turn() {
  const std::lock_guard lock(cache_.mutex_);
  cache_.turns_.erase(digest_);
  if (const auto file = cache_.entries_.find(digest_); file != cache_.entries_.end())
    file->second.admitted = cache_.last_admitted_ = clock::now();
  cache_.turn_ended_.notify_all();
}

file_cache::file_cache(fs::path folder) : folder_(std::move(folder)) {
  store::make_private_folder(folder_);
  notice_all();
}

void file_cache::notice(const std::string& name) {
  struct stat status {};
  if (entries_.contains(name) || ::stat(path_of(name).c_str(), &status) != 0) return;
  const auto age = std::max<std::time_t>(std::time(nullptr) - status.st_ctime, 1);
  if (store::is_digest(name)) {
    entries_[name] = {status.st_size, clock::now() - std::chrono::seconds(age), {}, false};
    size_ += status.st_size;
  } else if (age > parts_kept_for || data::is_abandoned_draft(path_of(name))) {
    ::unlink(path_of(name).c_str());
  }
}

void file_cache::notice_all() {
  std::error_code removed;
  for (const auto& file : fs::directory_iterator(folder_, removed)) notice(file.path().filename());
}

void file_cache::remove(const std::string& digest) {
  ::unlink(path_of(digest).c_str());
  forget(digest);
}

void file_cache::forget(const std::string& digest) {
  if (auto gone = entries_.extract(digest)) size_ -= gone.mapped().size;
}

store::descriptor file_cache::open(const std::string& digest) {
  return open(digest, check::if_touched);
}

store::descriptor file_cache::open_checked(const std::string& digest, bool anew) {
  return open(digest, anew ? check::always : check::once);
}

store::descriptor file_cache::open(const std::string& digest, check when) {
  constexpr std::size_t block = std::size_t{256} << 10U;
  std::unique_lock lock(mutex_);
  if (store::is_digest(digest)) notice(digest);
  const auto found = entries_.find(digest);
  if (found == entries_.end()) return {};
  auto file = store::descriptor::open(path_of(digest), O_RDONLY);
  // Having too many files open says nothing of this one.
  if (!file && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
    throw error("cannot read the cache: " + store::system_message());
  struct stat status {};
  if (::fstat(file.get(), &status) != 0) return forget(digest), store::descriptor();
  found->second.used = clock::now();
  // A restored or copied folder has other times, and may be sound all the same.
  const bool is_touched = status.st_mtime != seal || status.st_size != found->second.size;
  if (!is_touched &&
      (when == check::if_touched || (when == check::once && found->second.is_checked)))
    return file;
  lock.unlock();
  store::hasher sum;
  off_t size = 0;
  for (std::string bytes; !(bytes = file.read_at(size, block)).empty(); size += std::ssize(bytes))
    sum.add(bytes);
  lock.lock();
  if (sum.finish() != digest) {
    size < status.st_size ? forget(digest) : remove(digest);
    return {};
  }
  if (is_touched) ::futimens(file.get(), sealed_times.data()), forget(digest), notice(digest);
  if (entries_.contains(digest)) entries_[digest].is_checked = true;
  return file;
}

bool file_cache::admit(const fs::path& file, const std::string& digest) {
  struct stat status {};
  const std::lock_guard lock(mutex_);
  if (::chmod(file.c_str(), 0600) != 0 ||
      ::utimensat(AT_FDCWD, file.c_str(), sealed_times.data(), 0) != 0 ||
      ::stat(file.c_str(), &status) != 0 || ::rename(file.c_str(), path_of(digest).c_str()) != 0)
    return false;
  last_admitted_ = clock::now();
  auto& known = entries_[digest];
  size_ += status.st_size - known.size;
  known = {status.st_size, last_admitted_, last_admitted_, true};
  return true;
}

void file_cache::set_limit(std::optional<std::int64_t> bytes) {
  std::error_code unknown;
  const auto usual =
      std::min<std::uintmax_t>(fs::space(folder_, unknown).capacity / 10, 50'000'000'000);
  const std::lock_guard lock(mutex_);
  limit_ = bytes.value_or(static_cast<std::int64_t>(usual));
}

bool file_cache::note_reported(clock::time_point moment) {
  const std::lock_guard lock(mutex_);
  reported_ = moment;
  return size_ > limit_ && trimmed_up_to_ <= last_admitted_ && trimmed_up_to_ < moment;
}

std::int64_t file_cache::limit() const {
  const std::lock_guard lock(mutex_);
  return limit_;
}

bool file_cache::is_empty() const {
  std::error_code removed;
  return fs::is_empty(folder_, removed);
}

file_cache::trimmed file_cache::trim(bool sweep, const judge& standings_of) {
  constexpr std::size_t per_call = 2048;
  std::unique_lock lock(mutex_);
  if (!sweep && size_ <= limit_) return {};
  if (sweep) notice_all();
  const auto reported = trimmed_up_to_ = reported_;
  std::vector<std::pair<clock::time_point, std::string>> by_age;
  for (const auto& [digest, file] : entries_) by_age.emplace_back(file.used, digest);
  std::sort(by_age.begin(), by_age.end());

  trimmed done;
  for (std::size_t first = 0; first < by_age.size() && (sweep || size_ > limit_);
       first += per_call) {
    std::vector<std::string> digests;
    for (auto n = first; n < std::min(first + per_call, by_age.size()); ++n)
      digests.push_back(by_age[n].second);
    lock.unlock();
    const auto asked_at = file_clock_now();
    const auto standings = standings_of(digests);
    lock.lock();
    for (std::size_t n = 0; n < digests.size(); ++n) {
      const auto file = entries_.find(digests[n]);
      if (file == entries_.end()) continue;
      const bool is_spare = standings[n] == store::cache_standing::spare && size_ > limit_;
      if (!is_spare && standings[n] != store::cache_standing::unwanted) continue;
      // Of a file that came in later, the store's word may be out of date.
      if (file->second.admitted > reported || turns_.contains(digests[n]) ||
          is_being_added(path_of(digests[n]), asked_at)) {
        done.must_return = done.must_return || (sweep && !is_spare);
        continue;
      }
      if (is_spare) done.spared.push_back(digests[n]);
      remove(digests[n]);
    }
  }
  return done;
}

}  // namespace faust::agent
