#pragma once

#include "framework/job/selector.hpp"

namespace faust::job {

/// As store::retry. On the machine that submitted them, the jobs first get their programs and
/// inputs as those are now, so that a mended file counts in a sandbox as it does in the folder
/// itself.
std::int64_t retry(store::client& store, const selection& tasks,
                   const std::vector<store::cause>& causes);

}  // namespace faust::job
