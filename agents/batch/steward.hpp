#pragma once

#include "agents/batch/broker.hpp"
#include "agents/cache/on_call.hpp"

namespace faust::agent {

/// Looks after this host's pools, on a thread that exists only while it has some.
class steward {
 public:
  using readings = std::map<std::string, std::string>;

  /// `on_news` is called on that thread, with the queues' attributes for the monitor entry.
  steward(head_office office, std::function<void(readings)> on_news);

  void call() const;
  /// Releases all allocations, and asks for no more.
  void close() const;
  /// As far as it knows. Their nodes need this agent's relay.
  [[nodiscard]] bool has_allocations() const;

 private:
  class rounds;

  std::shared_ptr<rounds> rounds_;
  on_call duty_;
};

}  // namespace faust::agent
