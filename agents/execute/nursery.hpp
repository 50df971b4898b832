#pragma once

#include <sys/types.h>

#include <faust/error.hpp>

#include "agents/execute/channel.hpp"

namespace faust::agent {

/// A small process that forks shepherds, so that they cost no exec and inherit nothing from the
/// agent. It kills what a shepherd leaves behind if that is itself killed, and continues one that
/// is stopped.
class nursery {
 public:
  /// No task is at fault, and only a new agent can mend it.
  class gone : public error {
   public:
    using error::error;
  };

  /// Must come first in main(). The copy of `argv` in the nursery is overwritten with its own name,
  /// so that whoever kills the agent by name leaves those who clean up after it.
  explicit nursery(char** argv);

  /// Throws gone, or error. If it cannot fork, the channel closes at once.
  [[nodiscard]] channel new_shepherd() const;
  /// Continues the nursery if it has been stopped.
  void wake() const;

 private:
  pid_t pid_ = 0;
  channel link_{store::descriptor()};
};

}  // namespace faust::agent
