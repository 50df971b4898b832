#pragma once

#include <functional>
#include <memory>

#include "advert/shards.hpp"

namespace faust::tuples {

/// An agent's shards, and the connections to them, on a thread that lasts as long as the process.
/// It never waits for the store. Any thread may call it.
class server {
 public:
  struct outlets {
    std::function<void(store::shard_errand)> on_answer;
    std::function<void()> on_news;
  };

  /// `listening` may be no socket. The store is for followers to which there is no other route.
  server(store::agent_id agent, store::descriptor listening, std::shared_ptr<store::client> store,
         outlets to);

  void assume(store::shard_duties duties) const;
  void ask(store::shard_errand errand) const;
  [[nodiscard]] store::shard_news news() const;

 private:
  class loop;
  std::shared_ptr<loop> loop_;
};

}  // namespace faust::tuples
