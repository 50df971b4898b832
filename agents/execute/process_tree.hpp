#pragma once

#include <sys/types.h>

#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace faust::agent {

struct process {
  pid_t pid = 0;
  pid_t parent = 0;
  char state = 0;
};

struct memory_use {
  std::int64_t owned = 0;  // anonymous and shared memory, with shared pages counted once
  std::int64_t files = 0;  // mapped files, which the kernel can drop
};

/// The descendants of this process. It must be a subreaper, so that none can leave.
class process_tree {
 public:
  /// Leaves out the children in `spared`, with their own descendants.
  static std::vector<process> scan(const std::set<pid_t>& spared = {});
  static void signal(int number);
  /// Goes on until all are stopped, since they may be forking.
  static void freeze();

  /// Looks closer, at more cost, only if the rough sum is above `limit`.
  memory_use measure_memory(std::int64_t limit);

 private:
  std::vector<pid_t> strangers_;  // sorted; they need not be read again
};

/// Kills the processes of this user that have this NAME=VALUE in their environment. Returns how
/// many.
int kill_marked(const std::string& variable);

/// How many processes the kernel has killed for lack of memory since it started.
std::int64_t kernel_memory_kills();

}  // namespace faust::agent
