#pragma once

#include "advert/tuples.hpp"

// Between the users of a hosted space and its agents. A message is the version and any number of
// requests, each for a shard. Its answer has their replies, in order.
namespace faust::tuples {

using store::item;
using store::key_kind;
using store::tuple_reply;
using store::tuple_request;
using store::tuple_status;
using store::verb;

inline constexpr char wire_version = 1;
/// A connection begins, in the clear, with its space's id in so many decimal digits.
inline constexpr std::size_t greeting_size = 19;

std::string greeting_for(store::space_id space);
/// With the agent's id in it, so that another at its address is not taken for it.
std::string link_secret(const std::string& space_secret, std::int64_t agent);

/// Every release must place a key alike.
int shard_of(std::string_view key, int shards);

struct shard_request {
  int shard = 0;
  tuple_request request;
};

void write(std::string& to, int shard, const tuple_request& request);
void write(std::string& to, const tuple_reply& reply);
/// These take from the front, and throw error if that is damaged.
shard_request take_request(std::string_view& bytes);
tuple_reply take_reply(std::string_view& bytes);

std::size_t bytes_in(const std::vector<item>& items);
tuple_reply refusal(std::string why);

}  // namespace faust::tuples
