#include "agents/monitor/speed.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <ctime>
#include <faust/error.hpp>

#include "advert/descriptor.hpp"
#include "framework/formats/text.hpp"

namespace faust::agent {
namespace {

constexpr int steps_in_slice = 100'000;
constexpr double reference_steps_a_second = 2.3e8;
constexpr double budget = 0.02;

double thread_seconds() {
  timespec now{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

// Integer and floating-point work with look-ups, each step needing the one before.
void work_a_slice() {
  static thread_local volatile std::uint64_t kept = 1;
  std::array<std::uint64_t, 1024> table{};
  std::uint64_t state = kept;
  double sum = 0;
  for (int step = 0; step < steps_in_slice; ++step) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    state ^= table[state >> 54U] += state >> 29U;
    sum = sum * 0.5 + std::sqrt(static_cast<double>(state >> 40U));
  }
  kept = state + static_cast<std::uint64_t>(sum);
}

std::string processor_kind() {
  const auto start = store::descriptor::open("/proc/cpuinfo", O_RDONLY).read_at(0, 1024);
  for (const auto line : formats::split(start, '\n')) {
    if (line.starts_with("model name") || line.starts_with("CPU part"))
      return std::string(formats::trimmed(line.substr(line.find(':') + 1)));
  }
  return "unknown";
}

}  // namespace

double measure_speed() {
  const double start = thread_seconds();
  double best = 0;
  double slices = 0;
  double now = start;
  while (now - start < budget) {
    const double before = now;
    work_a_slice();
    now = thread_seconds();
    ++slices;
    if (now > before) best = std::max(best, 1 / (now - before));
  }
  // The best slice is the least disturbed; the mean serves where the clock is too coarse for one.
  const double steps_a_second = std::max(best, slices / (now - start)) * steps_in_slice;
  return std::max(std::round(100 * steps_a_second / reference_steps_a_second) / 100, 0.01);
}

std::optional<double> remembered_speed(const std::filesystem::path& agent_folder) {
  const auto text = store::read_file(agent_folder / "speed").value_or("");
  const char* const last = text.data() + text.size();
  double speed = 0;
  const auto [end, problem] = std::from_chars(text.data(), last, speed);
  if (problem == std::errc() && speed > 0 && std::isfinite(speed) &&
      formats::trimmed({end, last}) == processor_kind())
    return speed;
  return std::nullopt;
}

void remember_speed(const std::filesystem::path& agent_folder, double speed) {
  try {
    store::write_file(agent_folder / "speed", fmt::format("{} {}\n", speed, processor_kind()));
  } catch (const error&) {
    // The next agent measures again.
  }
}

}  // namespace faust::agent
