#pragma once

#include "advert/shards.hpp"
#include "framework/peer/sealed_link.hpp"

namespace faust::tuples {

/// One thread's way to the shards that one agent has of a space: straight there if it can, and
/// otherwise through the store. It has one message under way at a time.
class route {
 public:
  route(store::client& store, const store::space_record& space, store::agent_id agent);

  /// With no endpoint it goes through the store.
  void send(const std::string& endpoint, const std::string& message);
  /// Nothing if the message or its answer may be lost. The agent may put it off for `patience`.
  /// The view lasts until the next call.
  std::optional<std::string_view> receive(std::chrono::milliseconds patience);

 private:
  void connect(const std::string& endpoint);
  std::optional<std::string_view> collect(std::chrono::milliseconds patience);

  store::client& store_;
  store::space_id space_;
  store::agent_id agent_;
  std::string secret_;
  std::optional<peer::sealed_link> link_;
  store::clock::time_point next_try_;
  std::chrono::milliseconds pause_{0};  // between tries to connect
  std::int64_t errand_ = 0;
  store::listener::mark posted_at_ = 0;
  std::string answer_;
};

/// For how long a shard puts off a reply at most.
inline constexpr std::chrono::seconds longest_patience{2};

}  // namespace faust::tuples
