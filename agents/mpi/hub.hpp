#pragma once

#include "agents/mpi/rendezvous.hpp"

namespace faust::agent::mpi {

/// Runs beside rank 0. It starts the members once all are there, passes on the command lines of
/// Open MPI's daemons, and tells all how the run ended: by the first failure, if there was one.
void be_hub(const gang& of, store::descriptor listener);

}  // namespace faust::agent::mpi
