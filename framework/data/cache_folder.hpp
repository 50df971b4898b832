#pragma once

#include <sys/stat.h>

#include <array>
#include <ctime>
#include <filesystem>
#include <string>

#include "advert/descriptor.hpp"

// An agent's cache is a folder of files that are named by their digests. Any process of its user
// may add one, and then tells the store.
namespace faust::data {

/// Every file there is given this time of change, so any write shows.
inline constexpr std::time_t cache_seal = 1'000'000'000;
inline constexpr std::array<timespec, 2> sealed_times{{{0, UTIME_OMIT}, {cache_seal, 0}}};

/// A new file there, which the agent leaves alone while its process has it. Its end removes its
/// name.
class cache_draft {
 public:
  explicit cache_draft(const std::filesystem::path& cache);
  cache_draft(const cache_draft&) = delete;
  cache_draft& operator=(const cache_draft&) = delete;
  ~cache_draft();

  /// Empty, with errno, if it could not be made.
  [[nodiscard]] const store::descriptor& file() const { return file_; }
  /// Gives it its digest as a second name. False, with errno, if it cannot.
  [[nodiscard]] bool offer(const std::string& digest) const;

 private:
  std::filesystem::path path_;
  store::descriptor file_;
};

bool is_abandoned_draft(const std::filesystem::path& file);
/// With the names in its folder. False, with errno, if it cannot.
bool flush_to_disk(const store::descriptor& file, const std::filesystem::path& folder);

}  // namespace faust::data
