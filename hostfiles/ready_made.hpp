#pragma once

#include <string>

#include "hostfiles/reading.hpp"

namespace faust::hostfiles {

/// The first host of a ready-made description.
host ready_made_host(const std::string& name, ancestry within);

}  // namespace faust::hostfiles
