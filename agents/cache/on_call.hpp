#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>

namespace faust::agent {

/// A duty with a thread of its own, which exists only while there is something to do.
class on_call {
 public:
  /// Returns when to do it again unasked. If it throws, that is logged and it is soon tried again.
  using duty = std::function<std::optional<std::chrono::milliseconds>()>;

  explicit on_call(duty work);
  /// It is then done at least once more, from its start.
  void call() const;

 private:
  struct state;
  std::shared_ptr<state> state_;
};

}  // namespace faust::agent
