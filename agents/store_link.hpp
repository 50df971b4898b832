#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "advert/connection.hpp"
#include "advert/location.hpp"
#include "agents/event_loop.hpp"

namespace faust::agent {

/// The connection of the agent's loop: a call at a time, never waited for. It reconnects by itself,
/// and starts the embedded server again if that has died.
class store_link {
 public:
  using clock = store::clock;
  enum class failure { passing, refused, revoked };

  /// Listens for hints under `token`.
  store_link(event_loop& loop, store::location where, std::int64_t token)
      : loop_(loop), where_(std::move(where)), token_(token) {}

  /// Goes on with an open connection, rather than make its first.
  void adopt(store::connection open);

  [[nodiscard]] bool can_send(clock::time_point now) const {
    return link_ && link_->is_open() && !on_result_ && now >= retry_at_;
  }
  /// One of the handlers is called. After a passing failure the call may or may not have committed.
  void send(const store::call& what, std::function<void(const store::rows&)> on_result,
            std::function<void(failure)> on_failure);

  /// Since when the store has owed an answer.
  [[nodiscard]] std::optional<clock::time_point> silent_since() const { return silent_since_; }
  /// An empty one only says that an exchange is worth making.
  std::vector<std::string> take_notifications() { return std::exchange(notifications_, {}); }

  /// Reconnects, or gives up on a silent connection, when that is due.
  void tick(clock::time_point now);
  [[nodiscard]] clock::time_point next_tick(clock::time_point now) const;

 private:
  void connect();
  void listen();
  void watch();
  void advance();
  void fail(failure kind, const std::string& problem);
  void drop(const std::string& problem);

  event_loop& loop_;
  store::location where_;
  std::int64_t token_;
  std::optional<store::connection> link_;
  int watched_ = -1;
  bool reading_ = false;
  bool writing_ = false;
  std::function<void(const store::rows&)> on_result_;
  std::function<void(failure)> on_failure_;
  std::optional<clock::time_point> silent_since_;
  clock::time_point give_up_at_ = clock::time_point::max();
  clock::time_point retry_at_;
  clock::duration pause_{};
  std::string last_problem_;
  std::vector<std::string> notifications_;
};

}  // namespace faust::agent
