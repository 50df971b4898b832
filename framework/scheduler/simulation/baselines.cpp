#include <algorithm>
#include <cmath>
#include <queue>

#include "framework/scheduler/analysis.hpp"
#include "framework/scheduler/platform.hpp"
#include "framework/scheduler/random.hpp"
#include "framework/scheduler/simulation/simulation.hpp"

namespace faust::scheduler::simulation {

problem with_noise(problem asked, double most, std::uint64_t seed) {
  random_numbers random(seed);
  for (auto& one : asked.tasks) one.work *= std::pow(most, random.between(-1, 1));
  return asked;
}

double follow_plan(const problem& truth, const plan& fixed) {
  struct core {
    double planned = 0;
    double actual = 0;
  };
  const graph tasks(truth);
  std::vector<std::vector<core>> cores;
  for (const auto& host : truth.machines.hosts) cores.emplace_back(host.has.cores);
  auto by_start = tasks.order;
  std::ranges::stable_sort(
      by_start, {}, [&](int t) { return std::pair(fixed.slots[t].start, fixed.slots[t].finish); });
  plan actual = fixed;
  double end = 0;
  for (const int t : by_start) {
    const auto& [host, start, finish] = fixed.slots[t];
    // The cores that the plan freed last before this start are the ones that it waited for.
    std::ranges::stable_sort(cores[host], {}, [at = start](const core& c) {
      return c.planned > at + 1e-9 ? forever : at - c.planned;
    });
    const auto own = std::span(cores[host]).first(finish > start ? tasks[t].needs.cores : 0);
    double begins = inputs_arrive(tasks, actual, t, host);
    for (const auto& one : own) begins = std::max(begins, one.actual);
    end = std::max(end, actual.slots[t].finish = begins + tasks.time_on(t, host));
    for (auto& one : own) one = {finish, actual.slots[t].finish};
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
  for (; !ready.empty();) {
    const auto [since, t] = ready.top();
    ready.pop();
    const int last = tasks[t].needs.cores - 1;
    const int host = hosts[t] =
        std::ranges::min(tasks.hosts_for(t), {}, [&](int one) { return cores[one][last]; });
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

problem random_problem(int tasks, int hosts, int width, std::uint64_t seed) {
  random_numbers random(seed);
  std::vector<host_facts> facts;
  facts.reserve(hosts);
  for (int n = 0; n < hosts; ++n)
    facts.push_back(
        {{"host" + std::to_string(n), {4 << random.below(3), 0, 0}, random.between(0.5, 2)},
         std::to_string(n % 4),
         {}});
  problem made;
  made.machines = platform_of(facts, {});
  for (int t = 0; t < tasks; ++t) {
    made.tasks.push_back({std::exp(random.between(0, 5)), {}});
    for (int n = t < width ? 0 : 1 + random.below(3); n > 0; --n)
      made.edges.push_back({(t / width - 1) * width + random.below(width), t,
                            static_cast<std::int64_t>(std::exp(random.between(10, 21)))});
  }
  return made;
}

}  // namespace faust::scheduler::simulation
