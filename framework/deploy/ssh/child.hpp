#pragma once

#include <sys/types.h>

#include <string>
#include <utility>
#include <vector>

namespace faust::ssh {

/// A local program that has none of the caller's other descriptors. Destroying it ends it.
class child {
 public:
  struct setup {
    int input = -1;  // each is /dev/null unless given
    int output = -1;
    int errors = -1;
    bool may_ask = false;  // otherwise it has no terminal and no SSH_ASKPASS
  };

  child(const std::vector<std::string>& arguments, const setup& how);
  child(const child&) = delete;
  child& operator=(const child&) = delete;
  child(child&&) = delete;
  child& operator=(child&&) = delete;
  ~child() { end(); }

  /// Kills it, and what it started if it has a session of its own.
  void end();
  void wait();

 private:
  pid_t pid_ = 0;
  bool leads_session_;
};

/// Standard output and standard error, of a program that should end at once.
std::pair<std::string, std::string> output_of(const std::vector<std::string>& arguments);

}  // namespace faust::ssh
