#pragma once

#include <filesystem>
#include <string>

// How the command line of Open MPI's daemon gets from rank 0 to another machine. The port comes
// from the gang's key, by which the two also know each other.
namespace faust::agent {

/// From a thread of its own, serves the file `daemon-ADDRESS` in the folder once that is there.
void serve_daemon_commands(const std::string& key, std::filesystem::path folder);

/// Waits up to six hours for rank 0, which may be fetching its inputs, but not for a route to it.
std::string fetch_daemon_command(const std::string& key, const std::string& first_address,
                                 const std::string& own_address);

}  // namespace faust::agent
