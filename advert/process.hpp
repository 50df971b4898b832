#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace faust::store {

struct account {
  uid_t user;
  gid_t group;
};

/// A program to run in a session of its own, with none of the caller's files or signal settings.
struct program {
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
  int output = -1;  // becomes standard output and error
  int passed = -1;  // becomes `passed_descriptor`
  std::optional<account> as;
};

inline constexpr int passed_descriptor = 9;

/// The program outlives the caller, and is not its child.
pid_t start_detached(const program& what);
/// Waits for the program, and returns whether it succeeded.
bool run_to_end(const program& what);

/// False for a zombie too, since in a container nothing may ever reap it.
bool is_alive(pid_t pid);
bool wait_until_gone(pid_t pid, std::chrono::milliseconds patience);

std::vector<std::string> current_environment();
/// Reads it without setting it, which would affect other threads.
int current_umask();
/// Null if the variable is unset or empty.
std::optional<std::string> environment_variable(const char* name);
/// The null-terminated array that exec wants. It points into `strings`.
std::vector<char*> pointers_to(const std::vector<std::string>& strings);

}  // namespace faust::store
