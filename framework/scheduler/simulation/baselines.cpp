#include <algorithm>
#include <cmath>
#include <queue>

#include "framework/scheduler/analysis.hpp"
#include "framework/scheduler/random.hpp"
#include "framework/scheduler/simulation/simulation.hpp"

namespace faust::scheduler::simulation {
namespace {

std::vector<int> by_start(const graph& tasks, const plan& fixed) {
  auto order = tasks.order;
  std::ranges::stable_sort(
      order, {}, [&](int t) { return std::pair(fixed.slots[t].start, fixed.slots[t].finish); });
  return order;
}

}  // namespace

problem with_noise(problem asked, double most, std::uint64_t seed, spread how) {
  random_numbers random(seed);
  const std::size_t hosts = asked.times.empty() ? 0 : asked.machines.hosts.size();
  for (std::size_t t = 0; t < asked.tasks.size(); ++t) {
    const double factor = how == spread::uniform ? random.between(1 / most, most)
                                                 : std::pow(most, random.between(-1, 1));
    asked.tasks[t].work *= factor;
    for (std::size_t host = 0; host < hosts; ++host) asked.times[t * hosts + host] *= factor;
  }
  return asked;
}

double follow_plan(const problem& truth, const plan& fixed) {
  const graph tasks(truth);
  std::vector<std::vector<double>> cores;
  for (const auto& host : truth.machines.hosts) cores.emplace_back(host.has.cores);
  std::vector<double> last_starts(cores.size());
  plan actual = fixed;
  double end = 0;
  for (const int t : by_start(tasks, fixed)) {
    const int host = fixed.slots[t].host;
    const auto own = std::span(cores[host]).first(tasks[t].needs.cores);
    double begins = inputs_arrive(tasks, actual, t, host);
    if (tasks.time_on(t, host) > 0) {
      last_starts[host] = begins = std::max({begins, last_starts[host], own.back()});
      std::ranges::fill(own, begins + tasks.time_on(t, host));
      std::ranges::sort(cores[host]);
    }
    end = std::max(end, actual.slots[t].finish = begins + tasks.time_on(t, host));
  }
  return end;
}

double plain_queue(const problem& truth) {
  const graph tasks(truth);
  using waiting = std::pair<double, int>;
  std::priority_queue<waiting, std::vector<waiting>, std::greater<>> ready;
  std::vector<std::vector<double>> cores;
  for (const auto& host : truth.machines.hosts) cores.emplace_back(host.has.cores);
  std::vector<waiting> unmet;
  for (int t = 0; t < tasks.size(); ++t) {
    unmet.emplace_back(0, tasks.parents(t).size());
    if (tasks.parents(t).empty()) ready.emplace(0, t);
  }
  std::vector<int> hosts(truth.tasks.size());
  double end = 0;
  while (!ready.empty()) {
    const auto [since, t] = ready.top();
    ready.pop();
    const int last = tasks[t].needs.cores - 1;
    const int host = hosts[t] = std::ranges::min(tasks.hosts_for(t), {}, [&](int one) {
      return std::pair(cores[one][last], -truth.machines.hosts[one].speed);
    });
    double fetching = 0;
    for (const auto& parent : tasks.parents(t))
      fetching = std::max(fetching, tasks.transfer(hosts[parent.task], host, parent.bytes));
    const double finish = std::max(since, cores[host][last]) + fetching + tasks.time_on(t, host);
    std::fill_n(cores[host].begin(), last + 1, finish);
    std::ranges::sort(cores[host]);
    end = std::max(end, finish);
    for (const auto& child : tasks.children(t)) {
      auto& [at, parents] = unmet[child.task];
      at = std::max(at, finish);
      if (--parents == 0) ready.emplace(at, child.task);
    }
  }
  return end;
}

}  // namespace faust::scheduler::simulation
