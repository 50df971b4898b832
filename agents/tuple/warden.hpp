#pragma once

#include <memory>

#include "advert/exchange.hpp"
#include "advert/location.hpp"

namespace faust::tuples {

/// Keeps an agent's shards as the store says, and answers what is asked of them through the store.
/// It has no thread, port or connection until there is a shard.
class warden {
 public:
  /// With `may_listen` false, all goes through the store.
  warden(store::agent_id agent, bool may_listen);

  /// The store has a shard for this agent.
  void call(const store::location& where) const;
  /// Has the shards moved to other agents, as far as there are any.
  void hand_over() const;
  [[nodiscard]] bool is_handing_over() const;

 private:
  class state;
  std::shared_ptr<state> state_;
};

}  // namespace faust::tuples
