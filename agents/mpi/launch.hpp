#pragma once

#include <string>
#include <vector>

// A gang becomes one Open MPI world. Rank 0's member runs mpirun, and on each other machine the
// first member runs the daemon that mpirun would have sent by ssh. They start only a stand-in for
// each rank, which hands its MPI variables to that rank's member. So the user's program is its own
// task's child, with that task's folder, logs and limits.
namespace faust::agent {

inline constexpr const char* mpi_flag = "--mpi-member";

std::vector<std::string> mpi_command(std::vector<std::string> command);
/// What that command does. Returns the exit code.
int be_mpi_member(const std::vector<std::string>& command);

}  // namespace faust::agent
