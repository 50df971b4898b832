#include "agents/monitor/timetable.hpp"

#include <algorithm>
#include <csignal>
#include <system_error>
#include <thread>

namespace faust::agent {
namespace {

constexpr std::chrono::milliseconds hold_up{250};
// Rounds can run into each other, so news does not wait for ever for the end of one.
constexpr std::chrono::seconds longest_silence{1};

// Threads that are made meanwhile inherit the mask, and so leave the agent's signals to its loop.
class signals_blocked {
 public:
  signals_blocked() {
    sigset_t all;
    sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  signals_blocked(const signals_blocked&) = delete;
  signals_blocked& operator=(const signals_blocked&) = delete;
  ~signals_blocked() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

readings attempt(const chore& what) {
  try {
    return what.measure();
  } catch (const std::exception& problem) {
    return {{"problem", problem.what()}};
  }
}

}  // namespace

timetable::timetable(std::vector<chore> chores, std::function<void()> on_round,
                     std::chrono::milliseconds patience)
    : patience_(patience), on_round_(std::move(on_round)) {
  const auto now = clock::now();
  for (auto& each : chores) {
    const auto due = now + each.delay;
    entries_.push_back({std::move(each), due});
  }
}

void timetable::start() {
  const signals_blocked for_the_thread;
  std::thread([self = shared_from_this()] { self->keep_time(); }).detach();
}

void timetable::stop() {
  const std::scoped_lock lock(calling_, mutex_);
  on_round_ = nullptr;
  stopped_ = true;
  changed_.notify_one();
}

readings timetable::latest() const {
  const std::lock_guard lock(mutex_);
  readings all;
  for (const auto& each : entries_) {
    for (const auto& [name, value] : each.found) {
      auto& shown = all[each.what.prefix + name];
      if (name != "problem" || shown.empty()) shown = value;
    }
  }
  return all;
}

void timetable::keep_time() {
  std::unique_lock lock(mutex_);
  while (!stopped_) {
    const auto now = clock::now();
    auto wake = review(now);
    const bool is_working = now < held_up_at_;
    if (!is_working && !waiting_.empty()) add_worker();
    if (is_working ? announce_by_ <= now : announce_by_ != never) {
      announce_by_ = never;
      lock.unlock();
      announce();
      lock.lock();
      continue;
    }
    if (now < held_up_at_) wake = std::min(wake, held_up_at_);
    changed_.wait_until(lock, std::min(wake, now + std::chrono::hours(24)));
  }
}

// Queues what is due, and returns when to look again.
timetable::clock::time_point timetable::review(clock::time_point now) {
  auto next = never;
  for (auto& each : entries_) {
    if (each.due <= now) {
      if (!each.is_busy) waiting_.push_back(&each);
      each.is_busy = true;
      // On the beat, so that chores with one interval stay in one round.
      const auto& interval = each.what.interval;
      each.due = interval ? each.due + *interval * ((now - each.due) / *interval + 1) : never;
    }
    if (each.stuck_at <= now) {
      each.stuck_at = never;
      each.found["problem"] = each.what.if_stuck;
      announce_by_ = now;
    }
    next = std::min({next, each.due, each.stuck_at});
  }
  return next;
}

void timetable::add_worker() {
  held_up_at_ = clock::now() + hold_up;
  try {
    std::thread([self = shared_from_this()] { self->work(); }).detach();
  } catch (const std::system_error&) {
    // At the limit of processes. It counts as held up, so this is tried again.
  }
}

void timetable::work() {
  std::unique_lock lock(mutex_);
  while (!stopped_ && !waiting_.empty()) {
    entry& mine = *waiting_.front();
    waiting_.pop_front();
    const auto start = clock::now();
    held_up_at_ = start + hold_up;
    if (!mine.what.if_stuck.empty()) mine.stuck_at = start + patience_;
    lock.unlock();
    auto found = attempt(mine.what);
    lock.lock();
    if (!found.empty() || !mine.found.empty())
      announce_by_ = std::min(announce_by_, start + longest_silence);
    mine.found = std::move(found);
    mine.stuck_at = never;
    mine.is_busy = false;
  }
  held_up_at_ = {};
  changed_.notify_one();
}

void timetable::announce() {
  const std::lock_guard lock(calling_);
  if (on_round_) on_round_();
}

}  // namespace faust::agent
