#pragma once

#include "framework/deploy/ssh/carrier.hpp"

namespace faust::ssh {

/// Picks a carrier for each leg, and stacks them. Throws failure.
std::unique_ptr<command::carrier> travel(way legs, const errand& task);

/// The system's ssh does not tell an unknown key's fingerprint, nor on which leg it was. For such a
/// failure this looks, and throws a better one. Others are thrown as they are.
[[noreturn]] void throw_explained(const failure& problem, way legs);

}  // namespace faust::ssh
