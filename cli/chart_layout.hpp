#pragma once

#include "cli/plan_figures.hpp"

namespace faust::cli {

/// Where a Gantt chart's hosts and tasks go, in rows from the top.
struct chart_layout {
  struct band {
    int first_row = 0;
    int rows = 0;
  };
  /// A task on several cores has a bar for each run of rows.
  struct bar {
    int task = 0;
    int first_row = 0;
    int rows = 0;
  };

  chart_layout(const plan_report& report, const plan_figures& figures);

  long long cores_per_row = 1;  // more only for thousands of cores
  int rows = 0;
  std::vector<band> bands;  // by host
  std::vector<bar> bars;    // by start
};

}  // namespace faust::cli
