#pragma once

#include "framework/deploy/ssh/leg.hpp"

// Both carriers fail in the same words.
namespace faust::ssh {

failure unreachable(const leg& machine, std::string_view cause);
/// After every key was tried. `would_ask` is whether the server offers a password or the like.
failure not_let_in(const leg& machine, bool would_ask);
failure not_forwarded(const leg& bastion, const leg& next);
/// From what the system's ssh printed, perhaps while forwarding to `next`. A host_key failure lacks
/// the fingerprint.
failure failure_in(const std::string& log, way legs, const leg* next = nullptr);

/// The last lines that are not for debugging, as one.
std::string gist_of(const std::string& log);

}  // namespace faust::ssh
