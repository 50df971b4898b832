#include "cli/plan_figures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

namespace faust::cli {
namespace {

using scheduler::none;

// Hidden tasks count as taking no time, so that the bound holds for the shown ones alone.
double bound_of(const plan_report& report) {
  if (report.shown.empty()) return scheduler::lower_bound(report.asked);
  auto part = report.asked;
  const auto hosts = std::ssize(part.machines.hosts);
  part.machines.overhead = 0;
  for (int task = 0; task < std::ssize(part.tasks); ++task) {
    if (report.shows(task)) continue;
    part.tasks[task].work = 0;
    if (!part.times.empty()) std::fill_n(part.times.begin() + task * hosts, hosts, 0);
  }
  return scheduler::lower_bound(part);
}

std::vector<int> path_of(const plan_report& report, double makespan) {
  auto until_then = report.made;
  for (auto& slot : until_then.slots) {
    if (slot.finish > makespan) slot = {};
  }
  auto path = scheduler::critical_path(report.asked, until_then);
  std::erase_if(path, [&](int task) { return !report.shows(task); });
  return path;
}

std::int64_t moved_by(const plan_report& report) {
  const auto& slots = report.made.slots;
  const auto crosses = [&](int from, int to) {
    return report.asked.machines.between(from, to).bandwidth != scheduler::forever;
  };
  std::int64_t total = 0;
  std::set<std::tuple<int, int, std::int64_t>> trips;
  const auto count_once = [&](int source, int to, std::int64_t bytes) {
    if (trips.emplace(source, to, bytes).second) total += std::min(bytes, INT64_MAX - total);
  };
  for (const auto& [parent, child, bytes] : report.asked.edges) {
    const int from = slots[parent].host;
    const int to = slots[child].host;
    if (report.shows(child) && from != none && to != none && crosses(from, to))
      count_once(parent, to, bytes);
  }
  auto source = static_cast<int>(slots.size());
  for (const auto& [bytes, copies, readers] : report.asked.stocks) {
    for (const int reader : readers) {
      const int to = slots[reader].host;
      if (!report.shows(reader) || to == none || copies.empty()) continue;
      if (std::ranges::all_of(copies, [&](const auto& copy) { return crosses(copy.host, to); }))
        count_once(source, to, bytes);
    }
    ++source;
  }
  return total;
}

}  // namespace

plan_figures::plan_figures(const plan_report& report) : hosts(report.asked.machines.hosts.size()) {
  const auto& slots = report.made.slots;
  for (int task = 0; task < std::ssize(slots); ++task) {
    if (report.shows(task)) (slots[task].host == none ? unplaced : placed).push_back(task);
  }
  std::ranges::stable_sort(
      placed, {}, [&](int task) { return std::pair(slots[task].start, slots[task].finish); });
  for (const int task : placed) {
    const auto& [host, start, finish] = slots[task];
    makespan = std::max(makespan, finish);
    ++hosts[host].tasks;
    hosts[host].busy_share +=
        (finish - std::max(start, 0.0)) * report.asked.tasks[task].needs.cores;
  }
  for (std::size_t host = 0; host < hosts.size(); ++host) {
    const int its_cores = report.asked.machines.hosts[host].has.cores;
    cores += its_cores;
    if (its_cores > 0 && makespan > 0) hosts[host].busy_share /= its_cores * makespan;
  }
  // Rounding may put the bound a hair above a plan that meets it.
  lower_bound = std::min(bound_of(report), makespan);
  critical_path = path_of(report, makespan);
  moved_bytes = report.moved_bytes ? *report.moved_bytes : moved_by(report);
}

std::string seconds_text(double seconds, double makespan) {
  return fmt::format("{:.{}f} s", seconds, makespan < 10 ? 3 : makespan < 1000 ? 2 : 1);
}

}  // namespace faust::cli
