#include "framework/tuple/wire.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "advert/bytes.hpp"

namespace faust::tuples {
namespace {

void add_number(std::string& to, auto number) {
  auto rest = static_cast<std::uint64_t>(number);
  for (; rest >= 128; rest >>= 7U) to += static_cast<char>(rest | 128U);
  to += static_cast<char>(rest);
}

template <class Number = std::int64_t>
Number take_number(std::string_view& bytes, Number most = INT64_MAX) {
  std::uint64_t number = 0;
  for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    number |= std::uint64_t{byte & 127U} << shift;
    if (byte < 128 && number <= static_cast<std::uint64_t>(most))
      return static_cast<Number>(number);
    if (byte < 128) break;
  }
  throw error("a message about tuples is damaged");
}

void add_items(std::string& to, const std::vector<item>& items) {
  add_number(to, items.size());
  for (const auto& [key, holds, value] : items) {
    store::add_frame(to, key);
    add_number(to, holds);
    store::add_frame(to, value);
  }
}

std::vector<item> take_items(std::string_view& bytes) {
  std::vector<item> items(take_number(bytes, bytes.size() / 3));
  for (auto& [key, holds, value] : items) {
    key = store::take_frame(bytes);
    holds = take_number(bytes, key_kind::set);
    value = store::take_frame(bytes);
  }
  return items;
}

}  // namespace

std::string greeting_for(store::space_id space) {
  return fmt::format("{:0{}}", space, greeting_size);
}

std::string link_secret(const std::string& space_secret, std::int64_t agent) {
  return fmt::format("{} {}", space_secret, agent);
}

int shard_of(std::string_view key, int shards) {
  if (shards <= 1) return 0;
  // FNV-1a, and a multiplication that brings its last bytes into the high bits.
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char c : key) hash = (hash ^ c) * 0x100000001b3;
  hash = (hash ^ hash >> 32U) * 0x9e3779b97f4a7c15;
  return static_cast<int>((hash >> 32U) % static_cast<std::uint64_t>(shards));
}

void write(std::string& to, int shard, const tuple_request& request) {
  add_number(to, shard);
  add_number(to, request.what);
  store::add_frame(to, request.key);
  add_number(to, request.is_prefix);
  add_number(to, request.stays);
  for (const std::int64_t number : {request.caller, request.number, request.most, request.tie,
                                    request.ticket, request.patience.count()})
    add_number(to, number);
  add_items(to, request.items);
}

shard_request take_request(std::string_view& bytes) {
  shard_request next{take_number(bytes, INT32_MAX), {}};
  auto& request = next.request;
  request.what = take_number(bytes, verb::follow);
  request.key = store::take_frame(bytes);
  request.is_prefix = take_number(bytes, true);
  request.stays = take_number(bytes, true);
  for (auto* number :
       {&request.caller, &request.number, &request.most, &request.tie, &request.ticket})
    *number = take_number(bytes);
  request.patience = std::chrono::milliseconds(take_number(bytes, INT32_MAX));
  request.items = take_items(bytes);
  return next;
}

void write(std::string& to, const tuple_reply& reply) {
  add_number(to, reply.status);
  add_number(to, reply.ticket);
  add_items(to, reply.items);
}

tuple_reply take_reply(std::string_view& bytes) {
  return {take_number(bytes, tuple_status::elsewhere), take_number(bytes), take_items(bytes)};
}

std::size_t bytes_in(const std::vector<item>& items) {
  std::size_t total = 0;
  for (const auto& one : items) total += one.key.size() + one.value.size();
  return total;
}

tuple_reply refusal(std::string why) {
  return {tuple_status::refused, 0, {{"", key_kind::queue, std::move(why)}}};
}

}  // namespace faust::tuples
