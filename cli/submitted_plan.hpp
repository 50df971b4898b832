#pragma once

#include "cli/plan_report.hpp"

namespace faust::cli {

/// The plan for all the store's work, with held tasks as if released, and the selected ones shown.
plan_report plan_of_jobs(const invocation& line);

}  // namespace faust::cli
