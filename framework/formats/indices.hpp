#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace faust::formats {

inline constexpr std::int64_t largest_index = 1'000'000'000'000;

/// From `first` to `last`, both included.
struct index_run {
  std::int64_t first = 0;
  std::int64_t last = 0;
  bool operator==(const index_run&) const = default;
};

struct index_set {
  std::vector<index_run> runs;  // in order, apart, and each a whole number of steps long
  std::int64_t step = 1;        // above 1 only with a single run
  std::int64_t throttle = 0;
};

/// `1-1000:2%50`, or a list such as `1,4,10-20`.
index_set parse_indices(std::string_view text);
std::string format_indices(const index_set& indices);

/// Collects rising indices as runs.
void append_index(std::vector<index_run>& runs, std::int64_t index);

}  // namespace faust::formats
