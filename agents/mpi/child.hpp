#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace faust::agent::mpi {

struct ending {
  static ending by_signal(int number) { return {128 + number, number}; }

  int code = 0;
  int signal = 0;
};

/// Owns a child process, which is killed with it. For a parent that has no threads.
class child {
 public:
  /// A helper must outlast the signals that warn or stop a task, so that its program can react.
  enum class role { program, helper };

  child() = default;
  child(child&& other) noexcept : pid_(std::exchange(other.pid_, -1)) {}
  child& operator=(child&& other) noexcept {
    std::swap(pid_, other.pid_);
    return *this;
  }
  child(const child&) = delete;
  child& operator=(const child&) = delete;
  ~child();

  /// Does the work with all signals blocked.
  static child fork(const std::function<void()>& work);
  /// `variables` are set over this process's. As in a shell, a command that cannot start says why
  /// and ends with 126 or 127.
  static child run(const std::vector<std::string>& command,
                   const std::vector<std::string>& variables, role as);

  /// Whether it has started, and is not yet reaped.
  explicit operator bool() const { return pid_ > 0; }
  /// How it ended, once. Does not wait.
  std::optional<ending> reap();

 private:
  pid_t pid_ = -1;
};

sigset_t set_of(std::initializer_list<int> signals);
sigset_t all_signals();

}  // namespace faust::agent::mpi
