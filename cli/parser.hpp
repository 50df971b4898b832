#pragma once

#include "cli/command.hpp"

namespace faust::cli {

/// Throws invalid_input. Null if help was asked for, and has been shown.
std::optional<invocation> parse(const command& which, const std::vector<std::string>& arguments);

}  // namespace faust::cli
