#include "agents/tuple/feeder.hpp"

#include <algorithm>
#include <thread>

namespace faust::tuples {

struct feeder::state {
  // Leaves those that did not arrive.
  static void deliver(route& way, const std::string& to, std::vector<delivery>& all) {
    std::string message(1, wire_version);
    for (const auto& one : all) write(message, one.what.shard, one.what.request);
    way.send(to, message);
    auto answer = way.receive({});
    std::erase_if(all, [&](const delivery& one) {
      const bool has_arrived = answer && take_reply(*answer).status == tuple_status::done;
      if (has_arrived) one.on_arrival();
      return has_arrived;
    });
  }

  void serve(route way) {
    constexpr std::size_t most_at_once = 32;
    for (std::unique_lock lock(mutex);;) {
      changed.wait(lock, [this] { return is_closed || !waiting.empty(); });
      if (is_closed) return;
      std::erase_if(waiting, [](const delivery& one) { return one.wanted.expired(); });
      const auto count = std::min(waiting.size(), most_at_once);
      const auto end = waiting.begin() + static_cast<std::ptrdiff_t>(count);
      std::vector<delivery> next(std::make_move_iterator(waiting.begin()),
                                 std::make_move_iterator(end));
      waiting.erase(waiting.begin(), end);
      const auto to = endpoint;
      lock.unlock();
      try {
        if (count > 0) deliver(way, to, next);
      } catch (const std::exception&) {
        // The store is away, and there is no other route.
      }
      if (next.size() == count) std::this_thread::sleep_for(std::chrono::milliseconds(20));
      lock.lock();
      std::ranges::move(next, std::back_inserter(waiting));
    }
  }

  std::shared_ptr<store::client> store;
  std::mutex mutex;
  std::condition_variable changed;
  std::string endpoint;
  std::vector<delivery> waiting;
  bool is_closed = false;
};

feeder::feeder(std::shared_ptr<store::client> store, const store::space_record& space,
               store::agent_id agent)
    : state_(std::make_shared<state>()) {
  state_->store = std::move(store);
  std::thread(&state::serve, state_, route(*state_->store, space, agent)).detach();
}

feeder::~feeder() {
  const std::lock_guard lock(state_->mutex);
  state_->is_closed = true;
  state_->changed.notify_one();
}

void feeder::set_endpoint(const std::string& endpoint) {
  const std::lock_guard lock(state_->mutex);
  state_->endpoint = endpoint;
}

void feeder::send(delivery next) {
  {
    const std::lock_guard lock(state_->mutex);
    state_->waiting.push_back(std::move(next));
  }
  state_->changed.notify_one();
}

}  // namespace faust::tuples
