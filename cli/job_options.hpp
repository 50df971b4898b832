#pragma once

#include <faust/job/description.hpp>

#include "cli/command.hpp"

namespace faust::cli {

/// The options that describe a job; or only those named.
std::vector<option> job_options(const std::vector<std::string>& only = {});

/// The attributes that the options give. Complaints name the option.
job::description describe_options(const invocation& line);

}  // namespace faust::cli
