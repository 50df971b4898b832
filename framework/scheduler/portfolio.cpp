#include "framework/scheduler/portfolio.hpp"

#include <algorithm>
#include <numeric>

namespace faust::scheduler {
namespace {

bool affords_pairs_of_hosts(const graph& tasks) {
  return static_cast<double>(tasks.asked.edges.size()) * tasks.hosts() * tasks.hosts() < 3e7 &&
         !tasks.asked.edges.empty() && tasks.hosts() > 1;
}

// PEFT's optimistic cost table: the rest of the longest path, if every later task had the best
// host.
std::vector<float> optimistic_costs(const graph& tasks) {
  const auto hosts = static_cast<std::size_t>(tasks.hosts());
  std::vector<float> costs(hosts * tasks.asked.tasks.size());
  for (const int t : tasks.children_first()) {
    for (const int host : tasks.hosts_for(t)) {
      for (const auto& [child, payload, bytes] : tasks.children(t)) {
        double least = tasks.hosts_for(child).empty() ? 0 : forever;
        for (const int next : tasks.hosts_for(child))
          least = std::min(least, costs[child * hosts + next] + tasks.time_on(child, next) +
                                      tasks.transfer(host, next, bytes));
        costs[t * hosts + host] =
            std::max(costs[t * hosts + host], static_cast<float>(std::min(least, 1e30)));
      }
    }
  }
  return costs;
}

std::optional<recipe> peft(const graph& tasks, double weight) {
  if (!affords_pairs_of_hosts(tasks)) return std::nullopt;
  recipe how{"PEFT", upward_ranks(tasks)};
  how.outlook = std::make_shared<const std::vector<float>>(optimistic_costs(tasks));
  how.outlook_weight = weight;
  return how;
}

std::optional<recipe> look_ahead(const graph& tasks) {
  if (!affords_pairs_of_hosts(tasks)) return std::nullopt;
  recipe how{"look-ahead", upward_ranks(tasks)};
  how.looks_ahead = true;
  return how;
}

// Joins the ends of edges that take longer than `heaviness` times their tasks, the heaviest first,
// as long as a cluster is no more than `share` of what the largest host does in an ideal plan.
std::optional<recipe> clustered(const graph& tasks, double heaviness, double share) {
  std::vector<double> work(tasks.asked.tasks.size());
  for (int t = 0; t < tasks.size(); ++t) work[t] = tasks.mean_time(t) * tasks[t].needs.cores;
  const auto ranks = upward_ranks(tasks, 0);
  double cores = 0;
  double most_cores = 0;
  for (const auto& host : tasks.asked.machines.hosts) {
    cores += host.has.cores;
    most_cores = std::max<double>(most_cores, host.has.cores);
  }
  auto heavy = tasks.asked.edges;
  std::erase_if(heavy, [&](const edge& e) {
    return tasks.mean_transfer(e.bytes) <= heaviness * std::min(work[e.parent], work[e.child]);
  });
  if (heavy.empty()) return std::nullopt;
  std::ranges::stable_sort(heavy, std::greater(), &edge::bytes);
  const double limit = share * most_cores *
                       std::max(std::reduce(work.begin(), work.end()) / std::max(cores, 1.0),
                                std::ranges::max(ranks));

  recipe how{"clustering", ranks};
  auto& leader = how.clusters;
  leader.resize(work.size());
  std::iota(leader.begin(), leader.end(), 0);
  const auto find = [&](int t) {
    while (leader[t] != t) t = leader[t] = leader[leader[t]];
    return t;
  };
  for (const auto& e : heavy) {
    const int a = find(e.parent);
    const int b = find(e.child);
    if (a == b || work[a] + work[b] > limit) continue;
    leader[b] = a;
    work[a] += work[b];
  }
  for (int t = 0; t < tasks.size(); ++t) leader[t] = find(t);
  return how;
}

// All on the most powerful host, which moves nothing.
std::optional<recipe> on_one_host(const graph& tasks) {
  const auto& hosts = tasks.asked.machines.hosts;
  if (hosts.size() < 2 || tasks.asked.edges.empty()) return std::nullopt;
  const auto strongest =
      std::ranges::max_element(hosts, {}, [](const host& h) { return h.speed * h.has.cores; });
  return recipe{"one host", upward_ranks(tasks, 0),
                std::vector(tasks.asked.tasks.size(), static_cast<int>(strongest - hosts.begin()))};
}

}  // namespace

std::vector<double> upward_ranks(const graph& tasks, double transfer_weight) {
  std::vector<double> ranks(tasks.asked.tasks.size());
  for (const int t : tasks.children_first()) {
    for (const auto& child : tasks.children(t))
      ranks[t] = std::max(ranks[t],
                          ranks[child.task] + transfer_weight * tasks.mean_transfer(child.bytes));
    ranks[t] += tasks.mean_time(t);
  }
  return ranks;
}

std::optional<recipe> last_plan(const graph& tasks, bool loosened) {
  if (std::ranges::none_of(tasks.asked.tasks, [](const task& t) { return t.planned_host != none; }))
    return std::nullopt;
  recipe how{"the last plan", upward_ranks(tasks, 0)};
  double end = 0;
  for (const auto& one : tasks.asked.tasks) end = std::max(end, one.planned_finish);
  for (int t = 0; t < tasks.size(); ++t) {
    double moving = 0;
    for (const auto& child : tasks.children(t))
      moving = std::max(moving, tasks.mean_transfer(child.bytes));
    how.pins.push_back(loosened && moving < 0.2 * tasks.mean_time(t) ? none
                                                                     : tasks[t].planned_host);
    if (!loosened && tasks[t].planned_host != none) how.keys[t] = end - tasks[t].planned_start;
  }
  return how;
}

recipe frozen(const plan& made) {
  recipe how{made.method, {}};
  for (const auto& one : made.slots) {
    how.keys.push_back(made.makespan - one.start);
    how.pins.push_back(one.host);
  }
  return how;
}

std::vector<std::function<std::optional<recipe>()>> portfolio(const graph& tasks) {
  return {[&] { return last_plan(tasks, false); },
          [&] { return last_plan(tasks, true); },
          [&] {
            return recipe{"HEFT", upward_ranks(tasks)};
          },
          [&] { return on_one_host(tasks); },
          [&] { return clustered(tasks, 1, 0.25); },
          [&] { return peft(tasks, 1); },
          [&] { return look_ahead(tasks); },
          [&] {
            return recipe{"HEFT", upward_ranks(tasks, 0)};
          },
          [&] { return peft(tasks, 0.5); },
          [&] { return clustered(tasks, 0.2, 0.05); },
          [&] { return clustered(tasks, 0.2, 0.5); },
          [&] { return clustered(tasks, 3, 1); }};
}

}  // namespace faust::scheduler
