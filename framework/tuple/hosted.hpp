#pragma once

#include "framework/tuple/route.hpp"
#include "framework/tuple/wire.hpp"

namespace faust::tuples {

using routes = std::map<store::agent_id, route>;

/// Finds the shards of a hosted space, as they move. Any thread may use it.
class directory {
 public:
  /// Only a task goes straight to the agents.
  directory(store::client& store, const store::space_record& space, bool goes_straight)
      : store_(store), space_(space), goes_straight_(goes_straight) {}

  /// Sends the requests together, and again until each has its reply. Throws shard_lost. With
  /// `tries_once`, those that get none have `elsewhere`.
  std::vector<tuple_reply> ask(routes& own, const std::vector<shard_request>& requests,
                               bool tries_once);

 private:
  using places = std::shared_ptr<const std::vector<store::shard_place>>;

  places known(const places& failed, bool is_in_trouble);
  route& route_to(routes& own, store::agent_id agent);
  void try_once(routes& own, const std::vector<store::shard_place>& where,
                const std::vector<shard_request>& requests, std::vector<tuple_reply>& replies);
  void expect_unlost(const std::vector<store::shard_place>& where,
                     const shard_request& asked) const;

  store::client& store_;
  const store::space_record& space_;
  bool goes_straight_;
  std::mutex mutex_;
  places places_;
  store::clock::time_point stale_at_;
};

}  // namespace faust::tuples
