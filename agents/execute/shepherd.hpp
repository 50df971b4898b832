#pragma once

#include "advert/descriptor.hpp"

namespace faust::agent {

/// The whole life of a shepherd: a process that runs one attempt after another for the agent.
/// It is their subreaper, so all its descendants are that one attempt's, whatever they do to leave.
/// It enforces limits by itself, and kills them all when the agent's socket closes.
[[noreturn]] void be_shepherd(store::descriptor socket);

}  // namespace faust::agent
