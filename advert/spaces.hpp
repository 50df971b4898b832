#pragma once

#include "advert/submission.hpp"
#include "advert/tuples.hpp"

// Tuple spaces as wholes, and takes that are tied to attempts.
namespace faust::store {

struct space_record {
  space_id id = 0;
  std::string name = {};
  std::string object = {};             // what kind of shared object it is, if it is one
  job_id job = 0;                      // with which it is purged
  std::optional<int> generation = {};  // of the gang whose modules it couples
  int shards = 0;                      // none if it is durable
  int replicas = 1;
  std::int64_t memory = 0;  // of each shard
  std::vector<std::string> hosts = {};
  bool is_pinned = false;  // each shard starts on the host at its place
  std::string secret = {};
};

/// The one with that name, which is made if there is none. Its id is chosen here.
space_record open_space(client& store, space_record wanted);
std::optional<space_record> find_space(client& store, const std::string& name);
std::optional<space_record> find_space(client& store, space_id id);
void drop_space(client& store, space_id id);

struct space_summary {
  space_record space;
  std::int64_t tuples = 0;  // these two only of a durable one
  std::int64_t waiters = 0;
};
std::vector<space_summary> read_spaces(client& store,
                                       clock::time_point deadline = clock::time_point::max());

/// On return the store holds it, for as long as the space lasts.
void keep_for_space(client& store, space_id space, const large_value& value);

std::int64_t open_tie(client& store, space_id space, const attempt_key& attempt,
                      const std::string& host);
bool is_task_canceled(client& store, const attempt_key& attempt, clock::time_point deadline);

}  // namespace faust::store
