#include "framework/function/gauge.hpp"

#include <unistd.h>

#include <cmath>
#include <thread>

#include "framework/loop/power.hpp"

namespace faust::function {
namespace {

using namespace std::chrono_literals;

constexpr auto short_sample = 200us;
// Longer than a turn on a core, so that it shows how much of the core is to be had.
constexpr auto long_sample = 20ms;
constexpr int pulses_per_sample = 10;
constexpr double doubtful_power = 0.3;

// The best of a few, since one may be interrupted.
double quick_power(double enough) {
  double best = 0;
  for (int n = 0; n < 3 && best < enough; ++n)
    best = std::max(best, loop::measure_power(short_sample));
  return best;
}

// How long this thread has stood in line for a core. Zero where the kernel does not say.
std::chrono::nanoseconds time_in_line() {
  const auto counts = store::read_file("/proc/thread-self/schedstat").value_or("");
  return std::chrono::nanoseconds(
      std::strtoll(counts.c_str() + std::min(counts.find(' '), counts.size()), nullptr, 10));
}

}  // namespace

gauge::gauge(board& shared)
    : board_(shared), first_(quick_power(INFINITY)), in_line_(time_in_line()) {
  std::thread([this] { beat(); }).detach();
}

// A short sample fits in one turn on a core, so it does not show how seldom those come.
void gauge::measure() {
  is_due_ = false;
  const auto now = std::chrono::steady_clock::now();
  const std::chrono::duration<double> waited = time_in_line() - in_line_;
  const double quick = quick_power(0.7 * first_) / first_ * (1 - waited / (now - measured_at_));
  board_.power = quick >= doubtful_power ? quick : loop::measure_power(long_sample) / first_;
  measured_at_ = std::chrono::steady_clock::now();
  in_line_ = time_in_line();
}

void gauge::beat() {
  // Workers that began together are not to measure together.
  for (int pulse = ::getpid() % pulses_per_sample;; pulse = (pulse + 1) % pulses_per_sample) {
    board_.pulse_at = board_time(std::chrono::steady_clock::now());
    if (pulse == 0 && board_.is_set_aside) board_.power = loop::measure_power(long_sample) / first_;
    if (pulse == 0) is_due_ = true;
    std::this_thread::sleep_for(pulse_interval);
  }
}

}  // namespace faust::function
