#pragma once

#include "advert/shards.hpp"
#include "agents/tuple/desk.hpp"

namespace faust::tuples {

/// One agent's copy of a shard. As the primary, it holds back each reply until all its followers
/// have what came before. So a primary that was replaced, and does not know it, answers nobody.
class replica {
 public:
  using time_point = desk::time_point;

  struct outlets {
    /// One for each follower at a time, until hear_arrival(). It is wanted while the pointer lives.
    std::function<void(const store::follower_record&, tuple_request, std::weak_ptr<void>)>
        to_follower;
    std::function<void(order&)> on_answered;
  };

  replica(std::int64_t id, std::int64_t memory, outlets to)
      : id_(id), memory_(memory), to_(std::move(to)) {}
  replica(const replica&) = delete;
  replica& operator=(const replica&) = delete;
  ~replica();

  [[nodiscard]] std::int64_t id() const { return id_; }
  void take_role(const store::replica_record& role, time_point now);
  void ask(tuple_request request, asker from, time_point now);
  /// Returns whether that follower has now caught up.
  bool hear_arrival(std::int64_t follower);
  /// Sends the followers what has gathered.
  void feed();

  void tick(time_point now);
  [[nodiscard]] time_point next_tick() const;
  void add_news(store::shard_news& news) const;
  void settle(const std::map<std::int64_t, bool>& ended_ties, time_point now);

 private:
  struct piece {
    std::string changes;
    std::uint64_t reaches = 0;
    bool ends_copy = false;
  };
  struct follower {
    store::follower_record record;
    std::deque<piece> pieces = {};
    bool is_sending = false;  // the first
    bool has_copy = false;
    std::int64_t sent = 0;
    std::uint64_t has = 0;
  };

  static void append(follower& to, const tuple_request& change);
  void log(const tuple_request& change);
  void reply(asker to, const tuple_reply& answer);
  void finish(const asker& to) const;
  void release();
  tuple_status follow(const tuple_request& request);

  std::int64_t id_;
  std::int64_t memory_;
  outlets to_;
  shard state_;
  std::int64_t epoch_ = 0;

  std::optional<desk> desk_;
  std::map<std::int64_t, std::shared_ptr<follower>> followers_;
  std::uint64_t logged_ = 0;
  std::deque<std::pair<std::uint64_t, asker>> held_back_;

  std::optional<shard> incoming_;  // until all of a new primary's copy is here
  std::int64_t next_piece_ = 0;
};

}  // namespace faust::tuples
