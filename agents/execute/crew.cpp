#include "agents/execute/crew.hpp"

#include "agents/execute/program.hpp"

namespace faust::agent {

using namespace std::chrono_literals;

crew::crew(event_loop& loop, const nursery& source, completion_handler on_completion)
    : loop_(loop), source_(source), on_completion_(std::move(on_completion)) {
  hire();
}

void crew::hire() {
  idle_.push_front({source_.new_shepherd(), std::nullopt, store::clock::now()});
  listen(idle_.begin());
}

void crew::listen(place who) {
  loop_.when_ready(who->link.fd(), event_loop::event::readable, [this, who] { hear(who); });
}

void crew::hear(place who) {
  bool stays = who->link.fill(false);
  const auto said = who->link.take();
  std::optional<completion> done;
  if (who->attempt && (said || !stays)) {
    done = said ? decode_completion(said->body)
                : completion{failure(store::cause::lost, "the process that watched it was killed"),
                             {},
                             {},
                             true};
    stays = !done->shepherd_is_spent;
    who->idle_since = store::clock::now();
    idle_.splice(idle_.begin(), busy_, who);
  }
  const auto attempt = done ? std::exchange(who->attempt, std::nullopt) : std::nullopt;
  if (stays) {
    listen(who);
  } else {
    loop_.forget(who->link.fd());
    idle_.erase(who);
  }
  if (attempt) on_completion_(*attempt, std::move(*done));
}

void crew::start(active_attempt attempt, assignment work, bool suspended) {
  if (idle_.empty()) hire();
  const auto enclosed = work.worker_socket;
  idle_.front().link.send(message_kind::run, encode(std::move(work)),
                          enclosed ? enclosed->get() : -1);
  if (suspended) idle_.front().link.send(message_kind::suspend);
  idle_.front().attempt = std::move(attempt);
  busy_.splice(busy_.end(), idle_, idle_.begin());
}

void crew::for_each(const std::function<std::optional<message_kind>(active_attempt&)>& visit) {
  for (auto& who : busy_) {
    if (const auto order = visit(*who.attempt)) who.link.send(*order);
  }
}

void crew::tend(store::clock::time_point now) {
  source_.wake();
  while (idle_.size() > 1 && idle_.back().idle_since + 10s < now) {
    loop_.forget(idle_.back().link.fd());
    idle_.pop_back();
  }
}

}  // namespace faust::agent
