#pragma once

#include <chrono>

namespace faust::loop {

/// A worker below this share of its first power is set aside.
inline constexpr double least_power = 0.15;

/// Small matrix multiplications a second, by the wall clock, over that long.
double measure_power(std::chrono::microseconds sample);

}  // namespace faust::loop
