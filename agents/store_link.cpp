#include "agents/store_link.hpp"

#include "advert/embedded_server.hpp"
#include "agents/log.hpp"

namespace faust::agent {

using namespace std::chrono_literals;

void store_link::send(const store::call& what, std::function<void(const store::rows&)> on_result,
                      std::function<void(failure)> on_failure) {
  on_result_ = std::move(on_result);
  on_failure_ = std::move(on_failure);
  give_up_at_ = clock::now() + 60s;
  if (!silent_since_) silent_since_ = clock::now();
  try {
    link_->send(what);
    watch();
  } catch (const store::connection_lost& lost) {
    drop(lost.what());
  }
}

void store_link::adopt(store::connection open) {
  link_.emplace(std::move(open));
  listen();
}

void store_link::listen() {
  // Whatever was announced meanwhile has been missed.
  send(
      store::listen_call(token_), [this](const auto&) { notifications_.emplace_back(); },
      [](failure) {});
}

void store_link::watch() {
  watched_ = link_->socket();
  const auto wait_for = [this](event_loop::event wanted, bool& waiting) {
    if (std::exchange(waiting, true)) return;
    loop_.when_ready(watched_, wanted, [this, &waiting] {
      waiting = false;
      advance();
    });
  };
  if (link_->wants_to_write()) wait_for(event_loop::event::writable, writing_);
  if (link_->is_open() || !link_->wants_to_write()) wait_for(event_loop::event::readable, reading_);
}

void store_link::advance() {
  std::optional<store::rows> result;
  try {
    const bool was_open = link_->is_open();
    // While it connects, libpq may close its socket and open another.
    if (!was_open) {
      loop_.forget(watched_);
      reading_ = writing_ = false;
    }
    result = link_->advance();
    if (!was_open && link_->is_open()) {
      listen();
      return;
    }
  } catch (const store::connection_lost& lost) {
    drop(lost.what());
    return;
  } catch (const store::call_failed& refusal) {
    const bool lacks_rights = refusal.has_code("42501");
    fail(refusal.is_conflict() ? failure::passing
         : lacks_rights        ? failure::revoked
                               : failure::refused,
         refusal.what());
  } catch (const invalid_input& refusal) {
    fail(failure::refused, refusal.what());
  }
  for (auto& payload : link_->take_notifications(token_))
    notifications_.push_back(std::move(payload));
  watch();
  if (!result) return;

  if (!std::exchange(last_problem_, "").empty()) log::info("the store answers again");
  silent_since_.reset();
  give_up_at_ = clock::time_point::max();
  pause_ = {};
  on_failure_ = nullptr;
  std::exchange(on_result_, nullptr)(*result);
}

void store_link::fail(failure kind, const std::string& problem) {
  if (problem != last_problem_) log::warn("store: " + problem);
  last_problem_ = problem;
  if (!silent_since_) silent_since_ = clock::now();
  give_up_at_ = clock::time_point::max();
  pause_ = std::min<clock::duration>(2 * pause_ + 10ms, 250ms);
  retry_at_ = clock::now() + pause_;
  on_result_ = nullptr;
  if (on_failure_) std::exchange(on_failure_, nullptr)(kind);
}

void store_link::drop(const std::string& problem) {
  loop_.forget(std::exchange(watched_, -1));
  reading_ = writing_ = false;
  link_.reset();
  fail(failure::passing, problem);
}

void store_link::connect() {
  try {
    if (!where_.external && !where_.is_stopped()) {
      if (const store::embedded_server server(where_); server.exists() && !server.pid()) {
        log::warn("the store's server is gone; starting it again");
        server.start(5s);
      }
    }
    link_.emplace(where_.uri());
    give_up_at_ = clock::now() + 10s;
    watch();
  } catch (const error& problem) {
    drop(problem.what());
  }
}

void store_link::tick(clock::time_point now) {
  if (now >= give_up_at_) drop("it does not answer");
  if (!link_ && now >= retry_at_) connect();
}

store_link::clock::time_point store_link::next_tick(clock::time_point now) const {
  return !link_ || retry_at_ > now ? retry_at_ : give_up_at_;
}

}  // namespace faust::agent
