#pragma once

#include "agents/cache/depot.hpp"

namespace faust::agent {

/// Gives other hosts files, on threads of their own, for as long as the process lives.
void serve_peers(const std::shared_ptr<depot>& files, store::descriptor listener);

}  // namespace faust::agent
