// The figures in docs/planner.md. The reference workflows come from the folder in FAUST_SHARED.
#include <fmt/core.h>
#include <sys/resource.h>

#include <cmath>
#include <ctime>
#include <faust/error.hpp>
#include <fstream>
#include <functional>
#include <nlohmann/json.hpp>

#include "advert/process.hpp"
#include "framework/scheduler/directions.hpp"
#include "framework/scheduler/simulation/shapes.hpp"
#include "framework/scheduler/simulation/simulation.hpp"
#include "framework/workflow/workflow.hpp"
#include "hostfiles/host_file.hpp"

namespace {

using namespace faust;
using namespace faust::scheduler;
using namespace faust::scheduler::simulation;

constexpr double rounding = 0.005;  // of the references' figures
constexpr std::array<std::pair<shape, const char*>, 5> shapes{{{shape::layers, "layers"},
                                                               {shape::bag, "bag"},
                                                               {shape::join, "bag with a join"},
                                                               {shape::chains, "chains"},
                                                               {shape::fork_join, "fork-join"}}};

struct reference {
  std::string name;
  problem asked;
  double heft = 0;
  double bound = 0;
};

std::vector<reference> read_references(const std::string& shared) {
  std::vector<reference> all;
  const auto figures = nlohmann::json::parse(std::ifstream(shared + "/scheduling/reference.json"));
  for (const auto& [hosts, flows] : figures.items()) {
    const auto machines = workflow::platform_of(
        hostfiles::read_host_file(fmt::format("{}/scheduling/{}.xml", shared, hosts)));
    for (const auto& [file, times] : flows.items()) {
      const auto flow =
          workflow::read_workflow(fmt::format("{}/conformance/workflows/{}", shared, file));
      all.push_back({file.substr(0, file.find('-')) + " on " + hosts,
                     workflow::problem_of(flow, machines), times["heft_s"],
                     times["lower_bound_s"]});
    }
  }
  return all;
}

/// And the seconds of processor time that it took.
std::pair<plan, double> timed_plan(const problem& asked, effort budget = {}) {
  const auto began = std::clock();
  auto made = make_plan(asked, budget);
  const double took = static_cast<double>(std::clock() - began) / CLOCKS_PER_SEC;
  if (const auto faults = faults_of(asked, made); !faults.empty())
    throw error("a plan is not valid: " + faults[0]);
  return {std::move(made), took};
}

struct series {
  void add(double value) {
    logs += std::log(value);
    most = std::max(most, value);
    ++count;
  }
  [[nodiscard]] double mean() const { return std::exp(logs / count); }  // geometric
  double logs = 0;
  double most = 0;
  int count = 0;
};

class sections {
 public:
  explicit sections(std::vector<reference> all) : all_(std::move(all)) {}

  void references() {
    series ratios;
    series seconds;
    double excess = 0;
    double difference = 0;
    for (const auto& [name, asked, reference_heft, bound] : all_) {
      const auto [made, took] = timed_plan(asked);
      fmt::print(stderr, "{:<22} {:.4f} of HEFT's, in {:.2f} s\n", name,
                 made.makespan / reference_heft, took);
      ratios.add(made.makespan / reference_heft);
      seconds.add(took);
      excess = std::max(excess, made.makespan - reference_heft);
      difference = std::max({difference, std::abs(heft(asked).makespan - reference_heft),
                             std::abs(lower_bound(asked) - bound)});
    }
    verdict("HEFT and the lower bound differ from the references' by, s", difference, rounding);
    verdict("Plans over HEFT's, geometric mean", ratios.mean(), 0.975);
    verdict("The most by which one is longer, s", excess, rounding);
    verdict("The slowest to make, s", seconds.most, 2);
  }

  void generated() {
    for (const int tasks : {30, 300}) {
      series ratios;
      series seconds;
      std::uint64_t seed = 0;
      for (const auto& [form, name] : shapes) {
        for (const int hosts : {2, 5, 12}) {
          ++seed;
          const auto asked =
              random_problem(form, tasks, tasks / 5, random_platform(hosts, 1, seed), seed);
          const auto [made, took] = timed_plan(asked);
          ratios.add(made.makespan / heft(asked).makespan);
          seconds.add(took);
        }
      }
      tell(fmt::format("Generated graphs of {} tasks: plans over HEFT's", tasks), ratios.mean());
      verdict("The worst of those", ratios.most, 1);
      tell("The slowest to make, s", seconds.most);
    }
  }

  void noise() {
    constexpr int draws = 20;
    std::vector<plan> firsts;
    for (const auto& one : all_) firsts.push_back(make_plan(one.asked));
    for (const auto how : {spread::log_uniform, spread::uniform}) {
      series dispatched;
      series fixed;
      series told;
      series plans;
      for (std::size_t n = 0; n < draws * all_.size(); ++n) {
        const auto& asked = all_[n / draws].asked;
        const auto truth = with_noise(asked, 2, n, how);
        const double queue = plain_queue(truth);
        const auto run = dispatch(truth, asked, firsts[n / draws]);
        dispatched.add(run.makespan / queue);
        plans.add(run.plans);
        fixed.add(follow_plan(truth, heft(asked)) / queue);
        told.add(heft(truth).makespan / queue);
      }
      tell(fmt::format("With {} noise, over a plain queue: HEFT's fixed plan",
                       how == spread::uniform ? "uniform" : "log-uniform"),
           fixed.mean());
      verdict("FAUST", dispatched.mean(), fixed.mean());
      tell("HEFT told the true times", told.mean());
      tell("FAUST's plans in a run", plans.mean());
    }
  }

  void exact() {
    std::array<series, 3> ratios;
    for (auto one : all_) {
      const auto made = make_plan(one.asked);
      ratios[0].add(dispatch(one.asked, one.asked, made).makespan / made.makespan);
      one.asked.machines.contended = true;
      const auto sharing = make_plan(one.asked);
      ratios[1].add(dispatch(one.asked, one.asked, sharing).makespan / sharing.makespan);
      ratios[2].add(dispatch(one.asked, one.asked, sharing, {.fetches_at_once = 3}).makespan /
                    sharing.makespan);
    }
    const std::array names{"free lines", "shared lines", "shared lines, 3 fetches at once"};
    for (std::size_t n = 0; n < names.size(); ++n) {
      tell(fmt::format("Runs with true estimates over their plans, {}", names.at(n)),
           ratios.at(n).mean());
      verdict("The worst of those", ratios.at(n).most, 1.15);
    }
  }

  void scale() {
    const auto machines = random_platform(100, 8, 1);
    series seconds;
    series growth;
    for (const auto& [form, name] : shapes) {
      const double small = timed_plan(random_problem(form, 10'000, 1000, machines, 1)).second;
      const double large = timed_plan(random_problem(form, 100'000, 1000, machines, 1)).second;
      seconds.add(large);
      growth.add(large / small);
    }
    tell("100,000 tasks on 100 hosts, the slowest of five shapes, s", seconds.most);
    verdict("The most over the time for 10,000, which get more search", growth.most, 15);
    tell("1,000 tasks on 10 hosts, with a renewal's effort, s",
         timed_plan(random_problem(1000, 10, 100, 1), effort_to_replan()).second);
    rusage used{};
    ::getrusage(RUSAGE_SELF, &used);
    verdict("Peak memory, MB", static_cast<double>(used.ru_maxrss) * 1.024e-3, 1000);
  }

  int misses = 0;

 private:
  static void tell(const std::string& what, double value) {
    fmt::print("| {} | {:.4g} | | |\n", what, value);
  }

  void verdict(const std::string& what, double value, double most) {
    const bool is_met = value <= most * (1 + 1e-9);
    fmt::print("| {} | {:.4g} | ≤ {:.4g} | {} |\n", what, value, most,
               is_met ? "met" : "**missed**");
    if (!is_met) ++misses;
  }

  std::vector<reference> all_;
};

struct section {
  std::string_view name;
  void (sections::*run)();
  bool needs_references;
};

constexpr std::array<section, 5> known{{{"references", &sections::references, true},
                                        {"generated", &sections::generated, false},
                                        {"noise", &sections::noise, true},
                                        {"exact", &sections::exact, true},
                                        {"scale", &sections::scale, false}}};

}  // namespace

int main(int count, char** words) try {
  const std::vector<std::string_view> wanted(words + 1, words + count);
  for (const auto name : wanted) {
    if (std::ranges::count(known, name, &section::name) == 0)
      throw error("usage: bench-planning [references] [generated] [noise] [exact] [scale]");
  }
  const auto shared = store::environment_variable("FAUST_SHARED");
  sections bench(shared ? read_references(*shared) : std::vector<reference>());
  fmt::print("| Planning | Measured | Target | |\n|---|---|---|---|\n");
  for (const auto& [name, run, needs_references] : known) {
    if (!wanted.empty() && std::ranges::count(wanted, name) == 0) continue;
    if (needs_references && !shared) {
      fmt::print(stderr, "FAUST_SHARED is not set, so \"{}\" is left out\n", name);
    } else {
      std::invoke(run, bench);
    }
  }
  return bench.misses == 0 ? 0 : 1;
} catch (const std::exception& problem) {
  fmt::print(stderr, "{}\n", problem.what());
  return 2;
}
