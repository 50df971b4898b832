#include "framework/tuple/hosted.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <faust/tuple_space.hpp>
#include <thread>

#include "framework/formats/text.hpp"

namespace faust::tuples {
namespace {

using namespace std::chrono_literals;
using store::clock;

// Shards remember their replies for longer.
constexpr auto longest_struggle = 20min;

}  // namespace

directory::places directory::known(const places& failed, bool is_in_trouble) {
  const std::lock_guard lock(mutex_);
  if (places_ != failed && clock::now() < stale_at_) return places_;
  places_ = std::make_shared<const std::vector<store::shard_place>>(
      store::locate_shards(store_, space_.id, is_in_trouble));
  // An agent that has only just got its shards has yet to say where it listens.
  const bool is_early = goes_straight_ && std::ranges::any_of(*places_, [](const auto& one) {
                          return one.endpoint.empty();
                        });
  stale_at_ = is_early ? clock::now() + 100ms : clock::time_point::max();
  return places_;
}

route& directory::route_to(routes& own, store::agent_id agent) {
  return own.try_emplace(agent, store_, space_, agent).first->second;
}

void directory::try_once(routes& own, const std::vector<store::shard_place>& where,
                         const std::vector<shard_request>& requests,
                         std::vector<tuple_reply>& replies) {
  struct message {
    const store::shard_place* to;
    std::string bytes{wire_version};
    std::vector<std::size_t> places = {};
  };
  std::vector<message> messages;
  for (std::size_t n = 0; n < requests.size(); ++n) {
    if (replies[n].status != tuple_status::elsewhere) continue;
    const auto& place = where.at(static_cast<std::size_t>(requests[n].shard));
    auto one = std::ranges::find_if(
        messages, [&](const message& other) { return other.to->agent == place.agent; });
    if (one == messages.end()) one = messages.insert(one, {&place});
    write(one->bytes, requests[n].shard, requests[n].request);
    one->places.push_back(n);
  }
  for (const auto& one : messages)
    route_to(own, one.to->agent).send(goes_straight_ ? one.to->endpoint : "", one.bytes);
  for (const auto& one : messages) {
    auto answer = route_to(own, one.to->agent).receive(requests[one.places[0]].request.patience);
    for (const auto place : one.places) {
      if (answer) replies[place] = take_reply(*answer);
    }
  }
}

void directory::expect_unlost(const std::vector<store::shard_place>& where,
                              const shard_request& asked) const {
  const auto& place = where.at(static_cast<std::size_t>(asked.shard));
  if (!place.is_lost) return;
  throw shard_lost(fmt::format(
      "shard {} of the space {} is lost, with its tuples: the agent on {} had the only "
      "copy, and is gone or silent. Remove the space with `faust tuple rm`, and make it again{}",
      asked.shard, formats::in_quotes(space_.name), place.host,
      space_.replicas == 1 ? "; with two copies it outlives an agent" : ""));
}

std::vector<tuple_reply> directory::ask(routes& own, const std::vector<shard_request>& requests,
                                        bool tries_once) {
  std::vector<tuple_reply> replies(requests.size(), {tuple_status::elsewhere});
  const auto is_open = [](const tuple_reply& reply) {
    return reply.status == tuple_status::elsewhere;
  };
  auto where = known(nullptr, false);
  const auto is_lost = [&](const shard_request& one) {
    return where->at(static_cast<std::size_t>(one.shard)).is_lost;
  };
  // A silent agent may have come back.
  if (!where->empty() && std::ranges::any_of(requests, is_lost)) where = known(where, false);
  const auto began = clock::now();
  for (auto pause = 0ms;; pause = std::min(2 * pause + 2ms, 250ms)) {
    if (where->empty()) return {requests.size(), {tuple_status::gone}};
    for (std::size_t n = 0; n < requests.size(); ++n) {
      if (is_open(replies[n])) expect_unlost(*where, requests[n]);
    }
    try_once(own, *where, requests, replies);
    if (tries_once || std::ranges::none_of(replies, is_open)) return replies;
    if (clock::now() > began + longest_struggle)
      throw store_unreachable(
          "the agents of the space " + formats::in_quotes(space_.name) +
          " do not answer, so this may or may not have taken effect; see `faust tuple ls`");
    std::this_thread::sleep_for(pause);
    where = known(where, clock::now() > began + 500ms);
    std::erase_if(own, [&](const auto& way) {
      return std::ranges::count(*where, way.first, &store::shard_place::agent) == 0;
    });
  }
}

}  // namespace faust::tuples
