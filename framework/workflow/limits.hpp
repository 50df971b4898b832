#pragma once

#include <cstddef>

namespace faust::workflow {

inline constexpr std::size_t largest_text = std::size_t{512} << 20U;
inline constexpr std::size_t deepest_nesting = 100;
inline constexpr std::size_t most_values_in_a_record = 4'000'000;
inline constexpr std::size_t most_tasks = 2'000'000;
inline constexpr std::size_t most_files = 10'000'000;
inline constexpr std::size_t most_carried_files = 50'000'000;
inline constexpr std::size_t longest_id = 4096;
inline constexpr double longest_runtime = 1e10;
inline constexpr double largest_size = 1e15;
inline constexpr double most_cores = 1e6;
inline constexpr std::size_t most_hosts = 2000;

}  // namespace faust::workflow
