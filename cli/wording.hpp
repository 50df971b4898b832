#pragma once

#include <string>

#include "advert/reader.hpp"
#include "framework/job/causes.hpp"
#include "framework/job/progress.hpp"

// How jobs and tasks are put to people. All results are printable.
namespace faust::cli {

/// "12" for a whole job, "12.5-9" for some of it. The selection is of one job.
std::string selector_of(const job::selection& tasks);
std::string command_of(const store::job_record& row, std::size_t most);
/// Empty unless it is a node of a DAG.
std::string node_name_of(const store::job_record& row);
/// "3 running, 90 done".
std::string counts_text(const job::counts& tasks);
std::string needs_text(const store::amounts& needs);
using job::cause_text;
using job::last_line_of;
std::string cause_text(const store::job_record& row, const store::task_record& task);

template <class T, class Format>
std::string or_dash(const std::optional<T>& value, Format format) {
  return value ? format(*value) : "-";
}

std::string local_time(double since_1970);
/// ISO 8601, in UTC.
std::string universal_time(double since_1970);

}  // namespace faust::cli
