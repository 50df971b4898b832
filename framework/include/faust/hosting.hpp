#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace faust {

/// For a tuple space in the agents' memory, rather than in the store.
struct hosting {
  static constexpr int most_shards = 4096;
  static constexpr int most_replicas = 2;

  /// Each key belongs to one shard, and the shards are spread over the hosts.
  int shards = 1;
  /// With two, the space outlives any one agent.
  int replicas = 1;
  /// For each shard, in bytes. A put waits while its shard is full.
  std::int64_t memory = std::int64_t{256} << 20U;
  /// The hosts, sites or pools that may have shards; any, if it is empty.
  std::vector<std::string> hosts = {};
};

}  // namespace faust
