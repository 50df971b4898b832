#pragma once

#include <condition_variable>
#include <functional>

#include "framework/tuple/route.hpp"
#include "framework/tuple/wire.hpp"

namespace faust::tuples {

/// Brings changes to the followers that one agent has in one space, on a thread of its own.
class feeder {
 public:
  struct delivery {
    shard_request what;
    std::weak_ptr<void> wanted;        // it is tried until it arrives, or this is gone
    std::function<void()> on_arrival;  // on the feeder's thread
  };

  feeder(std::shared_ptr<store::client> store, const store::space_record& space,
         store::agent_id agent);
  feeder(const feeder&) = delete;
  feeder& operator=(const feeder&) = delete;
  ~feeder();

  void set_endpoint(const std::string& endpoint);
  void send(delivery next);

 private:
  struct state;
  std::shared_ptr<state> state_;
};

}  // namespace faust::tuples
