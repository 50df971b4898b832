#include "cli/chart_layout.hpp"

#include <algorithm>
#include <span>

namespace faust::cli {
namespace {

constexpr long long most_rows = 1024;
constexpr double rounding = 1e-9;

/// The first rows that are free at that time; or, where cores share rows, the one free soonest.
std::vector<int> rows_for(std::span<const double> free_at, double start, long long wanted) {
  std::vector<int> found;
  for (int row = 0; row < std::ssize(free_at) && std::ssize(found) < wanted; ++row) {
    if (free_at[row] <= start) found.push_back(row);
  }
  if (found.empty())
    found.push_back(static_cast<int>(std::ranges::min_element(free_at) - free_at.begin()));
  return found;
}

}  // namespace

chart_layout::chart_layout(const plan_report& report, const plan_figures& figures)
    : cores_per_row(std::max(1LL, (figures.cores + most_rows - 1) / most_rows)) {
  const auto rows_of = [&](int cores) {
    return static_cast<int>(std::max(1LL, (cores + cores_per_row - 1) / cores_per_row));
  };
  for (const auto& host : report.asked.machines.hosts) {
    bands.push_back({rows, rows_of(host.has.cores)});
    rows += bands.back().rows;
  }
  std::vector<double> free_at(rows, -scheduler::forever);
  for (const int task : figures.placed) {
    const auto& [host, start, finish] = report.made.slots[task];
    const int cores = report.asked.tasks[task].needs.cores;
    const auto its_rows = std::span(free_at).subspan(bands[host].first_row, bands[host].rows);
    for (const int row : rows_for(its_rows, start + rounding * figures.makespan, rows_of(cores))) {
      if (cores > 0) its_rows[row] = std::max(its_rows[row], finish);
      const int place = bands[host].first_row + row;
      if (bars.empty() || bars.back().task != task ||
          bars.back().first_row + bars.back().rows != place)
        bars.push_back({task, place, 0});
      ++bars.back().rows;
    }
  }
}

}  // namespace faust::cli
