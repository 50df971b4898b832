#include "framework/function/gauge.hpp"

#include <thread>

#include "framework/loop/power.hpp"

namespace faust::function {
namespace {

using namespace std::chrono_literals;

constexpr auto short_sample = 500us;
// Longer than a turn on a core, so that it shows how much of the core is to be had.
constexpr auto long_sample = 20ms;
constexpr int pulses_per_sample = 10;

}  // namespace

gauge::gauge(board& shared) : board_(shared) {
  for (int n = 0; n < 2; ++n) first_ = std::max(first_, loop::measure_power(short_sample / 2));
  std::thread([this] { beat(); }).detach();
}

void gauge::measure() {
  is_due_ = false;
  const double quick = loop::measure_power(short_sample) / first_;
  board_.power = quick >= 0.5 ? quick : loop::measure_power(long_sample) / first_;
}

void gauge::beat() {
  for (int pulse = 1;; pulse = (pulse + 1) % pulses_per_sample) {
    board_.pulse_at = board_time(std::chrono::steady_clock::now());
    if (pulse == 0 && board_.is_set_aside) board_.power = loop::measure_power(long_sample) / first_;
    if (pulse == 0) is_due_ = true;
    std::this_thread::sleep_for(pulse_interval);
  }
}

}  // namespace faust::function
