#pragma once

#include <map>
#include <string>

namespace faust::agent {

/// Measured values as text, by name. Sizes are bytes, and times are seconds.
using readings = std::map<std::string, std::string>;

}  // namespace faust::agent
