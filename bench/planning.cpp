// The planner's figures in docs/speed.md. The workflows come from the folder in FAUST_SHARED.
#include <fmt/core.h>
#include <sys/resource.h>

#include <chrono>
#include <cmath>
#include <faust/error.hpp>
#include <fstream>
#include <nlohmann/json.hpp>

#include "advert/process.hpp"
#include "framework/scheduler/simulation/shapes.hpp"
#include "framework/scheduler/simulation/simulation.hpp"
#include "framework/workflow/workflow.hpp"
#include "hostfiles/host_file.hpp"

namespace {

using namespace faust;
using namespace faust::scheduler;

struct reference {
  std::string name;
  problem asked;
  double heft = 0;
};

std::vector<reference> read_references(const std::string& shared) {
  std::vector<reference> all;
  const auto figures = nlohmann::json::parse(std::ifstream(shared + "/scheduling/reference.json"));
  for (const auto& [hosts, flows] : figures.items()) {
    const auto machines = workflow::platform_of(
        hostfiles::read_host_file(fmt::format("{}/scheduling/{}.xml", shared, hosts)));
    for (const auto& [file, times] : flows.items()) {
      all.push_back({file.substr(0, file.find('-')) + " on " + hosts,
                     workflow::problem_of(workflow::read_workflow(fmt::format(
                                              "{}/conformance/workflows/{}", shared, file)),
                                          machines),
                     times["heft_s"]});
    }
  }
  return all;
}

std::pair<plan, double> timed_plan(const problem& asked) {
  const auto began = std::chrono::steady_clock::now();
  auto made = make_plan(asked);
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
  if (const auto faults = faults_of(asked, made); !faults.empty())
    throw error("a plan is not valid: " + faults[0]);
  return {std::move(made), took.count()};
}

struct geometric_mean {
  void add(double value) {
    logs += std::log(value);
    ++count;
  }
  [[nodiscard]] double value() const { return std::exp(logs / count); }
  double logs = 0;
  int count = 0;
};

bool verdict(const std::string& what, double value, double most) {
  fmt::print("{}: {:.4g} (at most {:.4g}: {})\n", what, value, most,
             value <= most ? "met" : "MISSED");
  return value <= most;
}

int misses_of_references(const std::vector<reference>& all) {
  constexpr int seeds = 5;
  geometric_mean planned;
  geometric_mean dispatched;
  geometric_mean fixed;
  geometric_mean told;
  double longest = 0;
  double slowest = 0;
  for (const auto& [name, asked, reference_heft] : all) {
    const auto [made, seconds] = timed_plan(asked);
    fmt::print("{:<22} {:.4f} of HEFT's, in {:.2f} s\n", name, made.makespan / reference_heft,
               seconds);
    planned.add(made.makespan / reference_heft);
    longest = std::max(longest, (made.makespan - 0.005) / reference_heft);  // which is rounded
    slowest = std::max(slowest, seconds);
    for (int seed = 0; seed < seeds; ++seed) {
      const auto truth = simulation::with_noise(asked, 2, planned.count * seeds + seed);
      const double queue = simulation::plain_queue(truth);
      dispatched.add(simulation::dispatch(truth, asked, made).makespan / queue);
      fixed.add(simulation::follow_plan(truth, heft(asked)) / queue);
      told.add(heft(truth).makespan / queue);
    }
  }
  fmt::print("With wrong run times, over a plain queue: HEFT told the true ones {:.3f}\n",
             told.value());
  return static_cast<int>(std::ranges::count(
      std::array{
          verdict("  dispatch, against HEFT's fixed plan", dispatched.value(), fixed.value()),
          verdict("Plans over HEFT's, geometric mean", planned.value(), 0.975),
          verdict("  the longest", longest, 1), verdict("  the slowest to make, s", slowest, 2)},
      false));
}

int misses_of_scale() {
  int misses = 0;
  for (const int layers : {2, 100, 1000}) {
    const double small =
        timed_plan(simulation::random_problem(10'000, 100, 10'000 / layers, 1)).second;
    const double large =
        timed_plan(simulation::random_problem(100'000, 100, 100'000 / layers, 1)).second;
    misses +=
        verdict(fmt::format("100,000 tasks in {} layers take {:.2f} s; over 10,000", layers, large),
                large / small, 15)
            ? 0
            : 1;
  }
  rusage used{};
  ::getrusage(RUSAGE_SELF, &used);
  return misses +
         (verdict("Peak memory, MB", static_cast<double>(used.ru_maxrss) * 1.024e-3, 1000) ? 0 : 1);
}

}  // namespace

int main() try {
  const auto shared = store::environment_variable("FAUST_SHARED");
  if (!shared) fmt::print("FAUST_SHARED is not set, so the reference workflows are left out\n");
  return (shared ? misses_of_references(read_references(*shared)) : 0) + misses_of_scale() == 0 ? 0
                                                                                                : 1;
} catch (const std::exception& problem) {
  fmt::print(stderr, "{}\n", problem.what());
  return 2;
}
