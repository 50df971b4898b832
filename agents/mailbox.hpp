#pragma once

#include <functional>
#include <memory>

#include "agents/event_loop.hpp"

namespace faust::agent {

/// Lets other threads have something done on the loop's. Copies may outlive the loop.
class mailbox {
 public:
  explicit mailbox(event_loop& loop);
  void post(std::function<void()> action) const;

 private:
  struct contents;
  static void listen(event_loop& loop, const std::shared_ptr<contents>& box);

  std::shared_ptr<contents> contents_;
};

}  // namespace faust::agent
