#pragma once

#include <string>
#include <vector>

// A gang becomes one Open MPI world. Once all members have joined the hub, rank 0's runs mpirun,
// and on each other machine the first member runs the daemon that mpirun would have sent by ssh.
// Those start only a stand-in for each rank, whose MPI variables the rank's member takes over. So
// the user's program is its own task's child, with that task's folder, logs and limits.
namespace faust::agent {

inline constexpr const char* mpi_flag = "--mpi-member";

std::vector<std::string> mpi_command(std::vector<std::string> command);
/// What that command does. Returns the exit code.
int be_mpi_member(const std::vector<std::string>& command);

}  // namespace faust::agent
