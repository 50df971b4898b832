#pragma once

#include <array>

#include "advert/client.hpp"

// What can be asked of a tuple space, and how a durable one is asked.
namespace faust::store {

using space_id = std::int64_t;

enum class key_kind : std::uint8_t { queue, stack, set };
inline constexpr std::array<std::string_view, 3> key_kind_names{"queue", "stack", "set"};

struct item {
  std::string key;
  key_kind holds = key_kind::queue;
  std::string value;  // MessagePack, so never empty

  bool operator==(const item&) const = default;
};

inline constexpr std::size_t longest_tuple_key = 1024;
/// A take or a read stops once it has this many bytes or tuples.
inline constexpr std::size_t largest_batch = std::size_t{16} << 20U;
inline constexpr std::int64_t longest_batch = 65536;

/// How long a waiter has to come for what is kept for it.
inline constexpr std::chrono::seconds waiters_turn{1};

enum class verb : std::uint8_t {
  put,
  take,
  read,
  swap,   // the key's first tuple for the last item, if it equals the one before; empty is none
  undo,   // the caller's last take
  leave,  // the line; the store may also forget the last take
  list,   // the keys with a prefix, after that of the item; each with its count as text
  count,  // of a shard: an item with its tuples as the key, and its waiters as the value
  // Between the copies of a shard
  offer,
  withdraw,
  settle,
  restore,
  forget,
  follow,
};

/// A caller numbers its requests, and has one under way at a time. A repeat has no effect, and gets
/// the same reply.
struct tuple_request {
  verb what = verb::put;
  std::int64_t caller = 0;
  std::int64_t number = 0;
  std::string key = {};
  bool is_prefix = false;
  std::int64_t most = 1;
  std::int64_t tie = 0;
  std::int64_t ticket = 0;                  // its place in line, from an earlier reply
  bool stays = false;                       // in line, if there is nothing
  std::chrono::milliseconds patience = {};  // for which a shard may put off its reply
  std::vector<item> items = {};
};

enum class tuple_status : std::uint8_t {
  done,
  empty,
  differs,
  gone,     // the space
  offered,  // something is kept for the caller, which is to ask again
  full,
  refused,  // for the reason in the item's value
  elsewhere,
};

struct tuple_reply {
  tuple_status status = tuple_status::done;
  std::int64_t ticket = 0;
  std::vector<item> items = {};
  std::optional<double> look_again_in = {};  // when what is kept for another may come free
};

/// A task that has waited gets nothing once it is canceled.
tuple_reply ask_durable(client& store, space_id space, const tuple_request& request,
                        const std::optional<std::pair<std::int64_t, std::int64_t>>& task);

}  // namespace faust::store
