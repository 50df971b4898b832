#pragma once

#include <sys/types.h>

#include <array>
#include <string>
#include <vector>

namespace faust::agent {

struct spawned {
  pid_t pid = -1;
  int error = 0;  // errno, if there is no process
};

/// Starts a program in a process group of its own, to be killed when this process dies.
/// `streams` become its descriptors 1 to 4; -1 leaves one out. The caller reaps it.
spawned spawn(const std::string& file, const std::vector<std::string>& arguments,
              const std::string& packed_environment, const std::array<int, 4>& streams);

}  // namespace faust::agent
