#pragma once

#include <cstdint>

namespace faust::scheduler {

/// SplitMix64. The standard library's distributions differ between its versions, and plans must
/// not.
class random_numbers {
 public:
  explicit random_numbers(std::uint64_t seed) : state_(seed) {}

  /// From 0 up to, but not, 1.
  double fraction() {
    auto z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ (z >> 30U)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27U)) * 0x94D049BB133111EB;
    return static_cast<double>((z ^ (z >> 31U)) >> 11U) * 0x1p-53;
  }
  double between(double least, double most) { return least + (most - least) * fraction(); }
  int below(std::size_t limit) { return static_cast<int>(fraction() * static_cast<double>(limit)); }
  bool chance(double of) { return fraction() < of; }
  template <class Range>
  auto among(const Range& all) {
    return all[below(all.size())];
  }

 private:
  std::uint64_t state_;
};

}  // namespace faust::scheduler
