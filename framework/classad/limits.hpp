#pragma once

#include <cstddef>

// The depths are chosen so that the worst case of an optimised build fits a stack of 256 KB.
namespace faust::classad::limits {

inline constexpr std::size_t text_bytes = std::size_t{1} << 20U;
inline constexpr int nesting = 500;

inline constexpr int evaluation_depth = 1024;
inline constexpr std::size_t steps = 1'000'000;
/// Reading or making this much of a string counts as a step.
inline constexpr std::size_t bytes_per_step = 16;
inline constexpr std::size_t string_bytes = std::size_t{1} << 20U;
inline constexpr std::size_t list_items = 100'000;

inline constexpr std::size_t pattern_steps = 1'000'000;
inline constexpr unsigned pattern_nesting = 50;
inline constexpr unsigned pattern_depth = 100'000;
inline constexpr unsigned pattern_heap_kib = 8192;

}  // namespace faust::classad::limits
