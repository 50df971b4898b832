#include "agents/tuple/desk.hpp"

#include <algorithm>

#include "framework/tuple/route.hpp"

namespace faust::tuples {
namespace {

using namespace std::chrono_literals;
using store::waiters_turn;

// A waiter that came so lately is as surely alive as one whose take is answered at once. Any
// other has to come for its tuples.
constexpr auto fresh_for = 100ms;
// Callers give up on a request sooner than this.
constexpr auto receipts_last = 30min;

auto patience_of(const tuple_request& request) {
  return std::min<std::chrono::milliseconds>(request.patience, longest_patience);
}

}  // namespace

desk::desk(shard& state, std::int64_t memory, outlets to, time_point now, std::int64_t first_ticket)
    : state_(state),
      memory_(memory),
      to_(std::move(to)),
      ticket_at_zero_(first_ticket - std::chrono::nanoseconds(now.time_since_epoch()).count()),
      sweep_at_(now + receipts_last) {
  for (const auto caller : state_.callers_with_offers()) {
    auto& one = waiters_[caller];
    one.asked.caller = caller;
    set_due(one, now + waiters_turn);
  }
}

const tuple_reply& desk::apply(tuple_request request) {
  if (request.what != verb::read && request.what != verb::list) to_.on_change(request);
  state_.arrivals = key_lines_.empty() && prefix_lines_.empty() ? nullptr : &arrivals_;
  return state_.apply(std::move(request));
}

void desk::set_due(waiter& one, time_point due) {
  dues_.erase({one.due, one.asked.caller});
  dues_.emplace(one.due = due, one.asked.caller);
}

void desk::join_line(waiter& one) {
  const auto& asked = one.asked;
  auto& lines = asked.is_prefix ? prefix_lines_[asked.key.size()] : key_lines_;
  lines[asked.key].emplace(asked.ticket, asked.caller);
  one.is_in_line = true;
}

void desk::leave_line(waiter& one) {
  if (!std::exchange(one.is_in_line, false)) return;
  const auto& asked = one.asked;
  auto& lines = asked.is_prefix ? prefix_lines_[asked.key.size()] : key_lines_;
  const auto own = lines.find(asked.key);
  own->second.erase({asked.ticket, asked.caller});
  if (own->second.empty()) lines.erase(own);
  if (asked.is_prefix && lines.empty()) prefix_lines_.erase(asked.key.size());
}

void desk::forget(std::int64_t caller) {
  const auto known = waiters_.find(caller);
  if (known == waiters_.end()) return;
  auto& one = known->second;
  if (one.parked) to_.on_reply(std::move(*one.parked), {tuple_status::elsewhere});
  leave_line(one);
  dues_.erase({one.due, caller});
  waiters_.erase(known);
}

desk::waiter* desk::first_waiter(const std::string& key) {
  std::optional<line::value_type> first;
  const auto consider = [&](const auto& lines, const std::string& name) {
    const auto found = lines.find(name);
    if (found != lines.end() && (!first || *found->second.begin() < *first))
      first = *found->second.begin();
  };
  consider(key_lines_, key);
  for (const auto& [length, lines] : prefix_lines_) {
    if (length <= key.size()) consider(lines, key.substr(0, length));
  }
  return first ? &waiters_.at(first->second) : nullptr;
}

void desk::serve(waiter& one, const std::string& key, time_point now) {
  const auto caller = one.asked.caller;
  if (one.parked && one.parked->is_gone()) return forget(caller);
  leave_line(one);
  auto request = one.asked;
  request.key = key;
  request.is_prefix = false;
  auto parked = std::exchange(one.parked, std::nullopt);
  const bool takes = request.what == verb::take;
  if (parked && (!takes || (parked->of->errand == 0 && now < one.since + fresh_for))) {
    to_.on_reply(std::move(*parked), apply(std::move(request)));
    return forget(caller);
  }
  if (takes) request.what = verb::offer;
  one.seen = apply(std::move(request)).items;
  one.knows_of_offer = parked.has_value();
  set_due(one, now + waiters_turn);
  if (parked) to_.on_reply(std::move(*parked), {tuple_status::offered, one.asked.ticket});
}

bool desk::has_room_for(const tuple_request& request) const {
  return state_.bytes() == 0 || state_.bytes() + shard::bytes_of(request.items) <= memory_;
}

// Such a put needs no room, or its consumer would wait for ever behind tuples that it does not
// want.
bool desk::is_awaited(const tuple_request& request) {
  return std::ranges::all_of(request.items,
                             [&](const item& one) { return first_waiter(one.key) != nullptr; });
}

bool desk::would_overfill(const tuple_request& swap) {
  if (swap.items.empty()) return false;
  const auto& old = apply({.what = verb::read, .key = swap.key}).items;
  const auto growth = shard::bytes_of({{swap.key, key_kind::queue, ""}}) +
                      std::ssize(swap.items.back().value) - shard::bytes_of(old);
  return !swap.items.back().value.empty() && growth > 0 && state_.bytes() + growth > memory_;
}

// Until no key has both tuples and waiters, and no producer has room.
void desk::go_on(time_point now) {
  for (;;) {
    for (const auto& key : std::exchange(arrivals_, {})) {
      for (waiter* one = nullptr;
           (one = first_waiter(key)) != nullptr && state_.has_tuples(key, false);)
        serve(*one, key, now);
    }
    if (!arrivals_.empty()) continue;
    if (producers_.empty()) return;
    const auto chosen = has_room_for(producers_.front().asked)
                            ? producers_.begin()
                            : std::ranges::find_if(producers_, [&](const producer& one) {
                                return is_awaited(one.asked);
                              });
    if (chosen == producers_.end()) return;
    auto next = std::move(*chosen);
    producers_.erase(chosen);
    const auto* const earlier = state_.earlier_reply(next.asked);
    to_.on_reply(std::move(next.parked),
                 earlier != nullptr ? *earlier : apply(std::move(next.asked)));
  }
}

void desk::put(tuple_request request, asker from, time_point now) {
  // Its sender has lost the first try, and may yet be told that there was no room.
  std::erase_if(producers_,
                [&](const producer& one) { return one.asked.caller == request.caller; });
  if ((producers_.empty() && has_room_for(request)) || is_awaited(request))
    return to_.on_reply(std::move(from), apply(std::move(request)));
  const auto due = now + patience_of(request);
  producers_.push_back({std::move(request), std::move(from), due});
}

void desk::look(tuple_request request, asker from, time_point now) {
  const auto caller = request.caller;
  if (const auto known = waiters_.find(caller); known != waiters_.end()) {
    auto& one = known->second;
    if (request.number < one.asked.number)
      return to_.on_reply(std::move(from), {tuple_status::elsewhere});
    if (state_.has_offer(caller) && !std::exchange(one.knows_of_offer, true)) {
      set_due(one, now + waiters_turn);
      return to_.on_reply(std::move(from), {tuple_status::offered, request.ticket});
    }
    if (request.ticket == 0) request.ticket = one.asked.ticket;
    auto seen = std::move(one.seen);
    forget(caller);
    if (!seen.empty())
      return to_.on_reply(std::move(from), {tuple_status::done, 0, std::move(seen)});
  }
  if (!request.stays || state_.has_offer(caller) ||
      state_.has_tuples(request.key, request.is_prefix))
    return to_.on_reply(std::move(from), apply(std::move(request)));
  const auto since = request.ticket == 0 ? now : now - fresh_for;
  if (request.ticket == 0)
    request.ticket = last_ticket_ =
        std::max(last_ticket_ + 1,
                 ticket_at_zero_ + std::chrono::nanoseconds(now.time_since_epoch()).count());
  const auto due = now + patience_of(request);
  auto& one = waiters_[caller] = {std::move(request), std::move(from), since};
  join_line(one);
  set_due(one, due);
}

void desk::ask(tuple_request request, asker from, time_point now) {
  if (const auto* const earlier = state_.earlier_reply(request))
    return to_.on_reply(std::move(from), *earlier);
  if (request.what >= verb::offer)
    return to_.on_reply(std::move(from), refusal("only a shard's primary may ask that"));
  if (request.what == verb::take || request.what == verb::read) {
    look(std::move(request), std::move(from), now);
  } else if (request.what == verb::count) {
    const auto in_line =
        std::ranges::count_if(waiters_, [](const auto& one) { return one.second.is_in_line; });
    to_.on_reply(std::move(from),
                 {tuple_status::done,
                  0,
                  {{std::to_string(state_.tuples()), key_kind::queue, std::to_string(in_line)}}});
  } else if (request.what == verb::put) {
    put(std::move(request), std::move(from), now);
  } else if (request.what == verb::swap && would_overfill(request)) {
    to_.on_reply(
        std::move(from),
        refusal("the shared object is full; remove some of it, or create it with more memory"));
  } else {
    if (request.what == verb::leave) forget(request.caller);
    to_.on_reply(std::move(from), apply(std::move(request)));
  }
  go_on(now);
}

void desk::settle(std::int64_t tie, bool has_succeeded, time_point now) {
  apply({.what = verb::settle, .most = has_succeeded ? 1 : 0, .tie = tie});
  go_on(now);
}

void desk::tick(time_point now) {
  while (!dues_.empty() && dues_.begin()->first <= now) {
    const auto caller = dues_.begin()->second;
    auto& one = waiters_.at(caller);
    if (one.parked && !one.parked->is_gone()) {
      // It keeps its place for a turn, in which it is to ask again.
      to_.on_reply(*std::exchange(one.parked, std::nullopt),
                   {tuple_status::empty, one.asked.ticket});
      set_due(one, now + waiters_turn);
      continue;
    }
    forget(caller);
    if (state_.has_offer(caller)) apply({.what = verb::withdraw, .caller = caller});
  }
  std::erase_if(producers_, [&](const producer& one) {
    if (one.due > now) return false;
    // A copy of the request may still be on its way.
    if (state_.earlier_reply(one.asked) == nullptr)
      apply(shard::receipt_for(one.asked.caller, one.asked.number, {tuple_status::full}));
    to_.on_reply(one.parked, {tuple_status::full});
    return true;
  });
  if (now >= sweep_at_) {
    sweep_at_ = now + receipts_last;
    for (const auto caller : state_.idle_callers()) apply({.what = verb::forget, .caller = caller});
  }
  go_on(now);
}

desk::time_point desk::next_tick() const {
  auto next = dues_.empty() ? sweep_at_ : std::min(sweep_at_, dues_.begin()->first);
  for (const auto& one : producers_) next = std::min(next, one.due);
  return next;
}

void desk::close() {
  while (!waiters_.empty()) forget(waiters_.begin()->first);
  for (auto& one : std::exchange(producers_, {}))
    to_.on_reply(std::move(one.parked), {tuple_status::elsewhere});
}

}  // namespace faust::tuples
