#include "framework/scheduler/analysis.hpp"

#include <algorithm>

namespace faust::scheduler {
namespace {

double tolerance(const plan& made) { return 1e-9 * (1 + made.makespan); }

}  // namespace

double inputs_arrive(const graph& tasks, const plan& made, int t, int host) {
  double ready = 0;
  if (tasks.is_running(t)) return ready;
  for (const auto& [parent, payload, bytes] : tasks.parents(t)) {
    const auto& from = made.slots[parent];
    if (from.host == none) return forever;
    ready = std::max(ready, from.finish + tasks.transfer(from.host, host, bytes));
  }
  for (const int place : tasks.stocks(t))
    ready = std::max(ready, tasks.arrival_of(place, host).first);
  return ready;
}

double lower_bound(const graph& tasks) {
  std::vector<double> ends(tasks.asked.tasks.size());
  double path = 0;
  double work = 0;
  for (const int t : tasks.order) {
    ends[t] = tasks.hosts_for(t).empty() ? forever : 0;
    for (const auto& parent : tasks.parents(t)) ends[t] = std::max(ends[t], ends[parent.task]);
    if (ends[t] == forever) continue;
    path = std::max(path, ends[t] += tasks.shortest_time(t));
    double least = forever;
    for (const int host : tasks.hosts_for(t))
      least = std::min(least, tasks.time_on(t, host) * tasks.asked.machines.hosts[host].speed);
    if (tasks.asked.machines.hosts[tasks.hosts_for(t)[0]].has.cores > 0)
      work += least * tasks[t].needs.cores;
  }
  double power = 0;
  for (const auto& one : tasks.asked.machines.hosts) power += one.has.cores * one.speed;
  return power > 0 ? std::max(path, work / power) : path;
}

std::vector<int> critical_path(const graph& tasks, const plan& made) {
  std::vector<std::tuple<int, double, int>> ends;
  int t = none;
  for (const int one : tasks.order) {
    const auto& [host, start, finish] = made.slots[one];
    if (host == none) continue;
    if (finish > start) ends.emplace_back(host, finish, one);
    if (t == none || finish >= made.slots[t].finish) t = one;
  }
  std::ranges::sort(ends);
  std::vector<int> path;
  while (t != none) {
    path.push_back(t);
    const auto& [host, start, finish] = made.slots[t];
    int latest = none;
    double arrives = -1;
    for (const auto& [parent, payload, bytes] : tasks.parents(t)) {
      const double at =
          made.slots[parent].finish + tasks.transfer(made.slots[parent].host, host, bytes);
      if (at > arrives) std::tie(latest, arrives) = std::pair(parent, at);
    }
    const auto before = std::ranges::lower_bound(ends, std::tuple(host, start, 0));
    const bool waited_for_room = arrives < start - tolerance(made) && before != ends.end() &&
                                 std::get<0>(*before) == host && std::get<1>(*before) == start;
    t = waited_for_room ? std::get<2>(*before) : latest;
  }
  std::ranges::reverse(path);
  return path;
}

double lower_bound(const problem& asked) { return lower_bound(graph(asked)); }

std::vector<int> critical_path(const problem& asked, const plan& made) {
  return critical_path(graph(asked), made);
}

}  // namespace faust::scheduler
