#pragma once

#include "agents/cache/depot.hpp"

namespace faust::agent {

/// The caller has its turn. Waits for no host that is away. Throws data::no_copy or
/// data::cannot_keep.
void bring_into_cache(depot& files, const store::file_entry& file,
                      const store::whereabouts& places);

/// Brings into the cache what the tasks that are planned for this host will need, until the store
/// names no more. Whatever fails is left to the task, which fetches its own inputs.
void stage_files(depot& files);

}  // namespace faust::agent
