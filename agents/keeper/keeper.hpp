#pragma once

#include "advert/descriptor.hpp"

namespace faust::agent {

/// The whole life of a keeper: the process that deploys a store's hosts, holds their tunnels and
/// starts their agents again. SIGTERM ends it; after `faust down`, it stops those agents first.
/// It must be called before any thread is started, and returns only if another keeper is running.
void be_keeper(store::descriptor& starter);

}  // namespace faust::agent
