#include "agents/mpi/launch.hpp"

#include <sys/resource.h>

#include <csignal>

#include "advert/companion.hpp"
#include "agents/mpi/child.hpp"
#include "agents/mpi/hub.hpp"
#include "agents/mpi/member.hpp"
#include "agents/mpi/open_mpi.hpp"

namespace faust::agent {
namespace {

mpi::ending take_part(const std::vector<std::string>& command) {
  const auto gang = mpi::gang::from_environment();
  mpi::child hub;
  if (gang.rank == 0) {
    mpi::require_mpirun(gang);
    auto listener = mpi::listen_for_members(gang);
    hub = mpi::child::fork([&] { mpi::be_hub(gang, std::move(listener)); });
  }
  return mpi::be_member(gang, mpi::reach_hub(gang), command);
}

void die_of(int signal) {
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  ::signal(signal, SIG_DFL);
  const auto only = mpi::set_of({signal});
  ::sigprocmask(SIG_UNBLOCK, &only, nullptr);
  ::raise(signal);
}

}  // namespace

std::vector<std::string> mpi_command(std::vector<std::string> command) {
  command.insert(command.begin(), {store::find_agent_program(), mpi_flag});
  return command;
}

int be_mpi_member(const std::vector<std::string>& command) {
  const auto broken_pipe = mpi::set_of({SIGPIPE});
  ::sigprocmask(SIG_BLOCK, &broken_pipe, nullptr);
  const auto end = take_part(command);
  if (end.signal != 0) die_of(end.signal);
  return end.code;
}

}  // namespace faust::agent
