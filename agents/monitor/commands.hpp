#pragma once

#include <sys/types.h>

#include <chrono>
#include <mutex>
#include <set>
#include <string>
#include <vector>

namespace faust::agent {

/// Runs shell commands for their output, each in a process group that ends with it. Safe across
/// threads. They get the environment as it was when this was made.
class command_runner {
 public:
  struct outcome {
    int exit_code = 0;
    std::string out;
    std::string err;
  };

  explicit command_runner(std::chrono::milliseconds patience);
  command_runner(std::chrono::milliseconds patience, std::vector<std::string> environment,
                 std::size_t most_output);

  /// A program from PATH, with no shell code. Throws faust::error, saying what it did, unless it
  /// exits in time.
  outcome run(const std::vector<std::string>& command, const std::string& folder);
  /// Throws faust::error, saying what the command did, if it fails or outlasts the patience.
  std::string output_of(const std::string& command, const std::string& folder = "/");
  /// Kills what is running, and lets nothing more start.
  void stop();

 private:
  pid_t start(const std::vector<std::string>& command, const std::string& folder, int out, int err);
  int finish(pid_t group);

  std::chrono::milliseconds patience_;
  std::vector<std::string> environment_;
  std::size_t most_output_;
  std::mutex mutex_;
  std::set<pid_t> running_;
  bool stopped_ = false;
};

}  // namespace faust::agent
