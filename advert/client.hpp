#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <vector>

#include "advert/connection.hpp"
#include "advert/listener.hpp"
#include "advert/location.hpp"

namespace faust::store {

/// The store was closed on purpose, by disconnect() or `faust down`, so waiting will not help.
class store_closed : public store_unreachable {
 public:
  using store_unreachable::store_unreachable;
};

/// Far in the future if there is no timeout.
clock::time_point deadline_after(std::optional<std::chrono::duration<double>> timeout);

/// An application's way to the store, for any number of threads. Connections come back by
/// themselves; a call gives up after FAUST_STORE_TIMEOUT seconds without one.
class client {
 public:
  /// Starts the embedded server if that is the store, and migrates it. Does not wait for a store
  /// that is away.
  explicit client(location where);
  /// For FAUST's own processes: it connects when first used, and neither migrates nor revives a
  /// store that was stopped.
  struct passive {};
  client(location where, passive /*tag*/);

  /// Set by a program that may ask its user to log in. It is called when the store's host is slow
  /// to be reached or has refused, and returns whether it has cleared the way.
  static inline bool (*mend_login)(const location&) = nullptr;

  [[nodiscard]] const location& where() const { return where_; }

  /// For calls that may be repeated without harm.
  rows query(const call& what, clock::time_point deadline = clock::time_point::max());
  /// For the rest: the operation takes effect once, however often it has to be sent.
  std::string change(const char* operation, std::string request,
                     const std::vector<std::string_view>& blobs = {});
  /// The same for a call that has a token or a number of its own.
  rows once(const std::function<const call&(bool is_repeat)>& next_try);

  listener& notifications() { return listener_; }

  /// Has until `answer_by` to say whether the wait is over. The mark is from before the last look.
  using look = std::function<bool(clock::time_point answer_by, listener::mark since)>;
  /// Looks at once, after every hint, and now and then, through any outage. False if the deadline
  /// came first; but if the store was away at the deadline, throws store_unreachable.
  bool wait_until(clock::time_point deadline, const look& is_over);

  /// Sends itself one, and waits a moment for it.
  bool hears_notifications();

  void allow_connections(int most) { most_lent_ = most; }
  /// Workers may be waiting by the thousand, so it polls seldom; and it outlasts any outage.
  void suit_to_worker() {
    longest_pause_ = std::chrono::seconds(8);
    patience_ = std::chrono::years(1);
  }

  /// Gives away a connection that is open and idle, if there is one.
  std::optional<connection> release();

  /// Until reconnect(), calls throw store_closed.
  void disconnect();
  void reconnect();
  /// What reconnect() does, but it leaves a store that `faust down` has stopped as it is.
  void prepare();
  void expect_connected() const;

 private:
  class borrowed;

  [[nodiscard]] connection connect(clock::time_point deadline) const;
  [[nodiscard]] bool may_pass(const connection_lost& failure) const;
  void ping(clock::time_point deadline);
  rows run(const std::function<const call&()>& next_try, clock::time_point deadline);
  rows await_result(connection& link, clock::time_point deadline) const;

  location where_;
  std::chrono::milliseconds patience_;
  std::chrono::milliseconds longest_pause_{500};
  listener listener_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<connection> idle_;
  int lent_ = 0;
  int most_lent_ = 4;
  std::atomic<bool> connected_ = false;
};

}  // namespace faust::store
