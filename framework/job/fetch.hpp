#pragma once

#include <string>
#include <vector>

#include "framework/job/selector.hpp"

namespace faust::job {

struct fetched {
  std::vector<std::string> files;  // all that are there now, by name below the folder
  std::int64_t copied = 0;         // bytes
  std::vector<std::string> problems;
};

/// Puts the outputs of the tasks that are done below the folder. Files that are there already are
/// not copied again, and one that cannot be had does not keep back the others.
fetched fetch(store::client& store, const selection& tasks, const std::string& folder);

}  // namespace faust::job
