#pragma once

#include "agents/execute/channel.hpp"

namespace faust::agent {

/// A small process that forks shepherds, so that they cost no exec and inherit nothing from the
/// agent. It kills what a shepherd leaves behind if that is itself killed.
class nursery {
 public:
  /// Must come first in main(). The copy of `argv` in the nursery is overwritten with its own name,
  /// so that whoever kills the agent by name leaves those who clean up after it.
  explicit nursery(char** argv);

  /// Throws error if the nursery is gone. If it cannot fork, the channel closes at once.
  [[nodiscard]] channel new_shepherd() const;

 private:
  channel link_{store::descriptor()};
};

}  // namespace faust::agent
