#include "advert/listener.hpp"

#include <sys/socket.h>

#include <algorithm>

#include "advert/bytes.hpp"

namespace faust::store {

using namespace std::chrono_literals;

constexpr auto ping_interval = 30s;

listener::mark listener::arm() {
  const std::lock_guard lock(mutex_);
  if (open_ && !link_ && clock::now() >= next_try_) {
    try {
      connection link(where_.uri());
      link.execute(listen_call(token_), clock::now() + 1s);
      link_.emplace(std::move(link));
    } catch (const error&) {
      next_try_ = clock::now() + 2s;
    }
  }
  return count_;
}

void listener::read(std::unique_lock<std::mutex>& lock, clock::time_point deadline) {
  reading_ = true;
  const auto before = count_;
  lock.unlock();
  const bool readable = link_->wait(deadline);
  lock.lock();
  reading_ = false;
  try {
    if (readable) link_->advance();
    for (const auto& payload : link_->take_notifications(token_)) {
      recent_.push_back({++count_, std::strtoll(payload.c_str(), nullptr, 10),
                         payload.substr(std::min(payload.find('\\'), payload.size()))});
      if (recent_.size() > 256) recent_.pop_front();
      is_deaf_ = awaits_ping_ = false;
      next_ping_ = clock::now() + ping_interval;
    }
    if (!open_) link_.reset();
  } catch (const connection_lost&) {
    link_.reset();
    ++count_;
  }
  if (count_ != before) heard_.notify_all();
}

void listener::wait(mark since, clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  while (count_ == since && clock::now() < deadline) {
    if (link_ && !reading_) {
      read(lock, deadline);
    } else {
      heard_.wait_until(lock, deadline);
    }
  }
  // Another thread is to read on. They may be a thousand, so not all are woken for that.
  if (!reading_) heard_.notify_one();
}

bool listener::heard_done(std::int64_t job, mark since) {
  const std::lock_guard lock(mutex_);
  const auto after = std::partition_point(recent_.begin(), recent_.end(),
                                          [&](const done_job& hint) { return hint.at <= since; });
  return std::any_of(after, recent_.end(), [&](const done_job& hint) { return hint.job == job; });
}

std::optional<std::string> listener::heard_value(std::int64_t job, mark since) {
  const std::lock_guard lock(mutex_);
  for (auto hint = recent_.rbegin(); hint != recent_.rend() && hint->at > since; ++hint) {
    if (hint->job == job && !hint->value.empty()) return from_hex(hint->value);
  }
  return std::nullopt;
}

bool listener::may_have_heard(std::int64_t number, mark since) {
  const std::lock_guard lock(mutex_);
  // A broken connection counts as a hint, and is not among the recent ones.
  for (auto hint = recent_.rbegin(); hint != recent_.rend() && hint->at > since; ++hint) {
    if (hint->job == number) return true;
    if (hint->at + static_cast<mark>(hint - recent_.rbegin()) != count_) return true;
    if (hint->at == since + 1) return false;
  }
  return count_ != since;
}

bool listener::wait_for(std::int64_t number, mark& since, clock::time_point deadline) {
  do {
    wait(since, deadline);
    if (may_have_heard(number, std::exchange(since, arm()))) return true;
  } while (clock::now() < deadline);
  return false;
}

void listener::open() {
  const std::lock_guard lock(mutex_);
  open_ = true;
}

void listener::close() {
  const std::lock_guard lock(mutex_);
  open_ = false;
  hang_up();
}

bool listener::wants_ping() {
  const std::lock_guard lock(mutex_);
  if (clock::now() < next_ping_) return false;
  awaits_ping_ = !awaits_ping_;
  next_ping_ = clock::now() + (awaits_ping_ ? 1s : ping_interval);
  if (!awaits_ping_) {
    is_deaf_ = true;
    hang_up();
  }
  return awaits_ping_;
}

void listener::hang_up() {
  ++count_;
  if (reading_) {
    ::shutdown(link_->socket(), SHUT_RDWR);
  } else {
    link_.reset();
  }
  heard_.notify_all();
}

}  // namespace faust::store
