#pragma once

#include <deque>
#include <set>

#include "agents/tuple/shard.hpp"

namespace faust::tuples {

/// A message's requests, whose replies go back together.
struct order {
  std::vector<std::string> replies;
  std::size_t unanswered = 0;
  std::weak_ptr<void> connection;
  std::int64_t errand = 0;  // if it came through the store
};

struct asker {
  std::shared_ptr<order> of;
  std::size_t place = 0;

  [[nodiscard]] bool is_gone() const { return of->errand == 0 && of->connection.expired(); }
};

/// What only a shard's primary has: the callers that wait for tuples or for room. It does no I/O
/// and reads no clock.
class desk {
 public:
  using time_point = store::clock::time_point;

  struct outlets {
    std::function<void(const tuple_request&)> on_change;  // before it is applied
    std::function<void(asker, const tuple_reply&)> on_reply;
  };

  /// Tickets count nanoseconds from `first_ticket`, so those of different desks can be compared.
  desk(shard& state, std::int64_t memory, outlets to, time_point now, std::int64_t first_ticket);

  void ask(tuple_request request, asker from, time_point now);
  void settle(std::int64_t tie, bool has_succeeded, time_point now);
  void tick(time_point now);
  [[nodiscard]] time_point next_tick() const;
  /// Tells all that wait to ask elsewhere.
  void close();

 private:
  struct waiter {
    tuple_request asked;
    std::optional<asker> parked = {};
    time_point since = {};
    time_point due = {};
    bool is_in_line = false;
    bool knows_of_offer = false;
    std::vector<item> seen = {};  // for a reader that was away
  };
  struct producer {
    tuple_request asked;
    asker parked;
    time_point due;
  };
  using line = std::set<std::pair<std::int64_t, std::int64_t>>;  // tickets, with their callers

  const tuple_reply& apply(tuple_request request);
  void look(tuple_request request, asker from, time_point now);
  void put(tuple_request request, asker from, time_point now);
  [[nodiscard]] bool has_room_for(const tuple_request& request) const;
  bool is_awaited(const tuple_request& request);
  bool would_overfill(const tuple_request& swap);

  void join_line(waiter& one);
  void leave_line(waiter& one);
  void set_due(waiter& one, time_point due);
  void forget(std::int64_t caller);
  waiter* first_waiter(const std::string& key);
  void serve(waiter& one, const std::string& key, time_point now);
  void go_on(time_point now);

  shard& state_;
  std::int64_t memory_;
  outlets to_;
  std::int64_t ticket_at_zero_;
  std::int64_t last_ticket_ = 0;
  std::unordered_map<std::int64_t, waiter> waiters_;
  std::unordered_map<std::string, line> key_lines_;
  std::map<std::size_t, std::unordered_map<std::string, line>> prefix_lines_;  // by their length
  std::set<std::pair<time_point, std::int64_t>> dues_;
  std::deque<producer> producers_;
  std::vector<std::string> arrivals_;
  time_point sweep_at_;
};

}  // namespace faust::tuples
