#include "framework/scheduler/simulation/shapes.hpp"

#include <cmath>

#include "framework/scheduler/platform.hpp"
#include "framework/scheduler/random.hpp"

namespace faust::scheduler::simulation {
namespace {

std::vector<int> parents_of(int t, shape form, int tasks, int width, random_numbers& random) {
  std::vector<int> parents;
  const auto add_those_before = [&](int count) {
    for (int parent = t - count; parent < t; ++parent) parents.push_back(parent);
  };
  switch (form) {
    case shape::layers:
      for (int n = t < width ? 0 : 1 + random.below(3); n > 0; --n)
        parents.push_back((t / width - 1) * width + random.below(width));
      break;
    case shape::bag:
      break;
    case shape::join:
      if (t == tasks - 1) add_those_before(t);
      break;
    case shape::chains:
      if (t >= width) parents.push_back(t - width);
      break;
    case shape::fork_join:
      if (const int place = t % (width + 1); place > 0) {
        parents.push_back(t - place);
      } else if (t > 0) {
        add_those_before(width);
      }
      break;
  }
  return parents;
}

}  // namespace

platform random_platform(int hosts, int least_cores, std::uint64_t seed) {
  random_numbers random(~seed);
  std::vector<host_facts> facts;
  facts.reserve(hosts);
  for (int n = 0; n < hosts; ++n) {
    facts.push_back({{"host" + std::to_string(n),
                      {least_cores << random.below(3), 0, 0},
                      random.between(0.5, 2)},
                     std::to_string(n % 4),
                     {}});
  }
  return platform_of(facts, {});
}

problem random_problem(shape form, int tasks, int width, platform machines, std::uint64_t seed) {
  random_numbers random(seed);
  problem made;
  made.machines = std::move(machines);
  for (int t = 0; t < tasks; ++t) {
    made.tasks.push_back({std::exp(random.between(0, 5)), {}});
    for (const int parent : parents_of(t, form, tasks, width, random))
      made.edges.push_back({parent, t, std::llround(std::exp(random.between(10, 21)))});
  }
  return made;
}

problem random_problem(int tasks, int hosts, int width, std::uint64_t seed) {
  return random_problem(shape::layers, tasks, width, random_platform(hosts, 4, seed), seed);
}

}  // namespace faust::scheduler::simulation
