#pragma once

#include "agents/cache/depot.hpp"

namespace faust::agent {

/// Brings into the cache what the tasks that are planned for this host will need, until the store
/// names no more. Whatever fails is left to the task, which fetches its own inputs.
void stage_files(depot& files);

}  // namespace faust::agent
