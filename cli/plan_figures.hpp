#pragma once

#include "cli/plan_report.hpp"

namespace faust::cli {

/// Of the tasks that a report shows.
struct plan_figures {
  struct host_use {
    long long tasks = 0;
    double busy_share = 0;  // of its cores, until the makespan
  };

  explicit plan_figures(const plan_report& report);

  std::vector<int> placed;  // by start
  std::vector<int> unplaced;
  std::vector<int> critical_path;
  std::vector<host_use> hosts;
  long long cores = 0;
  double makespan = 0;
  double lower_bound = 0;
  std::int64_t moved_bytes = 0;
};

/// "12.34 s", with the decimals that suit a plan of this length.
std::string seconds_text(double seconds, double makespan);

}  // namespace faust::cli
