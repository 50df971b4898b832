#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "agents/mpi/child.hpp"
#include "agents/mpi/folder.hpp"
#include "agents/mpi/gang.hpp"

// All that depends on the ways of Open MPI, versions 4 and 5.
namespace faust::agent::mpi {

/// Follows a rank's name.
inline constexpr const char* without_open_mpi =
    "does not find Open MPI on its PATH; install it there, or load it, as with "
    "--setup 'module load openmpi'";

void require_mpirun(const gang& of);
child start_mpirun(const gang& of, const std::filesystem::path& own_folder);
child start_daemon(const std::string& command, const std::filesystem::path& own_folder);

/// The pipe to which mpirun, in place of using ssh, writes each address where it wants a daemon.
std::filesystem::path daemon_requests(const gang& of);
std::string requested_daemon_command(const gang& of, const std::string& address);
/// Leaves a daemon no other address of mpirun's to try, if this one is among them.
std::string calling_only(std::string daemon_command, const std::string& address);

/// Variables that keep a rank to its gang's network and its own shared memory folder, if it has
/// one.
std::vector<std::string> transport_settings(const gang& of,
                                            const std::filesystem::path& shared_memory);

/// The process that Open MPI takes for a rank. It fails if this goes without releasing it.
class stand_in {
 public:
  explicit stand_in(const std::filesystem::path& own_folder)
      : arrival_(own_folder / "arrival"), release_(own_folder / "release") {}

  /// Readable once it has started.
  [[nodiscard]] int fd() const { return arrival_.fd(); }
  /// What makes a program that rank. Empty if the stand-in is gone.
  [[nodiscard]] std::vector<std::string> variables() const;
  void release() const { release_.send(""); }

 private:
  fifo arrival_;
  fifo release_;
};

}  // namespace faust::agent::mpi
