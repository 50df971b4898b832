#pragma once

#include "agents/mpi/child.hpp"
#include "agents/mpi/rendezvous.hpp"

namespace faust::agent::mpi {

/// Runs the command as this member's rank. The member that fails first ends at once, and the others
/// some seconds later, so that the store takes the right one for the cause.
ending be_member(const gang& of, link hub, const std::vector<std::string>& command);

}  // namespace faust::agent::mpi
