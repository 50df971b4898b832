#pragma once

#include <map>

#include "advert/exchange.hpp"
#include "advert/spaces.hpp"

// Where the shards of hosted spaces are, and the way to them through the store.
namespace faust::store {

struct shard_place {
  agent_id agent = 0;
  std::string host;
  std::string endpoint;  // empty until its agent listens
  bool is_lost = false;
  std::vector<std::string> followers;  // the other hosts that have all of it
  bool is_settled = true;              // no copy is being made
};

/// Empty if the space is gone. One that is `in_trouble` has the store look for dead agents.
std::vector<shard_place> locate_shards(client& store, space_id space, bool is_in_trouble);

struct follower_record {
  std::int64_t replica = 0;
  agent_id agent = 0;
  std::string endpoint;
  bool is_whole = false;
};

struct replica_record {
  std::int64_t id = 0;
  space_id space = 0;
  int shard = 0;
  bool is_primary = false;
  std::int64_t epoch = 0;
  std::vector<follower_record> followers;
};

struct shard_news {
  std::vector<std::pair<std::int64_t, std::int64_t>> caught_up;  // replicas, with their epochs
  std::vector<std::int64_t> ties;
  bool is_leaving = false;
};

struct shard_duties {
  std::map<space_id, space_record> spaces;
  std::vector<replica_record> replicas;
  std::map<std::int64_t, bool> ended_ties;  // and whether each succeeded
  std::int64_t moving = 0;                  // replicas that are being copied to other agents
};

shard_duties attend_shards(client& store, agent_id agent, const std::string& endpoint,
                           const shard_news& news);

/// An agent that has shards listens under it. A hint with this number says that its duties have
/// changed, and any other that it has errands.
inline std::int64_t shard_token(agent_id agent) { return agent - 1; }
inline constexpr std::int64_t duties_hint = 1;

struct shard_errand {
  std::int64_t id = 0;
  space_id space = 0;
  std::string content;
};

/// The client's listener gets a hint with the errand's id when there is a reply.
void post_errand(client& store, agent_id agent, const shard_errand& errand);
/// Nothing while it is on its way, and an empty reply if it is lost or given up.
std::optional<std::string> collect_errand(client& store, std::int64_t id, bool gives_up);
inline constexpr std::size_t most_errands_taken = 16;
std::vector<shard_errand> take_errands(client& store, agent_id agent);
void answer_errands(client& store, const std::vector<shard_errand>& replies);

}  // namespace faust::store
