#include "agents/tuple/replica.hpp"

#include <algorithm>

namespace faust::tuples {
namespace {

constexpr std::size_t largest_piece = std::size_t{1} << 20U;

// Tickets follow the time, so a waiter keeps its place under a new primary.
std::int64_t first_ticket() {
  using std::chrono::system_clock;
  return std::chrono::nanoseconds(system_clock::now().time_since_epoch()).count();
}

}  // namespace

replica::~replica() {
  if (desk_) desk_->close();
  for (const auto& [needs, to] : held_back_) {
    auto& answer = to.of->replies[to.place];
    answer.clear();
    write(answer, {tuple_status::elsewhere});
    finish(to);
  }
}

void replica::append(follower& to, const tuple_request& change) {
  auto& pieces = to.pieces;
  if (pieces.size() <= (to.is_sending ? 1U : 0U) || pieces.back().changes.size() >= largest_piece ||
      pieces.back().ends_copy)
    pieces.emplace_back();
  write(pieces.back().changes, 0, change);
}

void replica::log(const tuple_request& change) {
  ++logged_;
  for (const auto& [id, one] : followers_) {
    append(*one, change);
    one->pieces.back().reaches = logged_;
  }
}

void replica::finish(const asker& to) const {
  if (--to.of->unanswered == 0) to_.on_answered(*to.of);
}

void replica::reply(asker to, const tuple_reply& answer) {
  write(to.of->replies[to.place], answer);
  if (followers_.empty() || answer.status == tuple_status::elsewhere) return finish(to);
  // Even a read waits for word from them, or it might miss what a new primary has done.
  log({.what = verb::forget});
  held_back_.emplace_back(logged_, std::move(to));
}

void replica::release() {
  auto all_have = logged_;
  for (const auto& [id, one] : followers_) all_have = std::min(all_have, one->has);
  for (; !held_back_.empty() && held_back_.front().first <= all_have; held_back_.pop_front())
    finish(held_back_.front().second);
}

void replica::take_role(const store::replica_record& role, time_point now) {
  if (!role.is_primary) return;
  if (!desk_) {
    incoming_.reset();
    epoch_ = role.epoch;
    desk_.emplace(state_, memory_,
                  desk::outlets{[this](const auto& change) { log(change); },
                                [this](auto&& to, const auto& answer) {
                                  reply(std::forward<decltype(to)>(to), answer);
                                }},
                  now, first_ticket());
  }
  auto before = std::exchange(followers_, {});
  for (const auto& record : role.followers) {
    auto& one = followers_[record.replica] = std::move(before[record.replica]);
    if (one) {
      one->record = record;
      continue;
    }
    one = std::make_shared<follower>(follower{record});
    append(*one, {.what = verb::forget});
    state_.describe([&](const tuple_request& part) { append(*one, part); });
    one->pieces.back().ends_copy = true;
    one->pieces.back().reaches = logged_;
  }
  release();
}

void replica::feed() {
  for (const auto& [id, one] : followers_) {
    if (one->pieces.empty() || std::exchange(one->is_sending, true)) continue;
    auto& next = one->pieces.front();
    tuple_request request{.what = verb::follow,
                          .caller = id,
                          .number = one->sent++,
                          .most = next.ends_copy ? 1 : 0,
                          .ticket = epoch_};
    request.items.push_back({"", key_kind::queue, std::move(next.changes)});
    to_.to_follower(one->record, std::move(request), one);
  }
}

bool replica::hear_arrival(std::int64_t follower_id) {
  const auto known = followers_.find(follower_id);
  if (known == followers_.end() || !std::exchange(known->second->is_sending, false)) return false;
  auto& one = *known->second;
  const auto [changes, reaches, ends_copy] = std::move(one.pieces.front());
  one.pieces.pop_front();
  one.has = reaches;
  one.has_copy = one.has_copy || ends_copy;
  release();
  return ends_copy;
}

tuple_status replica::follow(const tuple_request& request) {
  if (desk_ || request.caller != id_ || request.ticket < epoch_ || request.items.empty())
    return tuple_status::elsewhere;
  if (std::exchange(epoch_, request.ticket) < request.ticket) {
    incoming_.emplace();
    next_piece_ = 0;
  }
  if (request.number != next_piece_)
    return request.number < next_piece_ ? tuple_status::done : tuple_status::elsewhere;
  auto& target = incoming_ ? *incoming_ : state_;
  for (std::string_view changes = request.items[0].value; !changes.empty();)
    target.apply(take_request(changes).request);
  if (request.most != 0 && incoming_) state_ = *std::exchange(incoming_, std::nullopt);
  ++next_piece_;
  return tuple_status::done;
}

void replica::ask(tuple_request request, asker from, time_point now) {
  if (desk_ && request.what != verb::follow)
    return desk_->ask(std::move(request), std::move(from), now);
  write(from.of->replies[from.place],
        {request.what == verb::follow ? follow(request) : tuple_status::elsewhere});
  finish(from);
}

void replica::tick(time_point now) {
  if (desk_) desk_->tick(now);
}

replica::time_point replica::next_tick() const {
  return desk_ ? desk_->next_tick() : time_point::max();
}

void replica::add_news(store::shard_news& news) const {
  if (!desk_) return;
  for (const auto& [id, one] : followers_) {
    if (one->has_copy && !one->record.is_whole) news.caught_up.emplace_back(id, epoch_);
  }
  std::ranges::copy(state_.ties(), std::back_inserter(news.ties));
}

void replica::settle(const std::map<std::int64_t, bool>& ended_ties, time_point now) {
  if (!desk_ || ended_ties.empty()) return;
  for (const auto tie : state_.ties()) {
    if (const auto ended = ended_ties.find(tie); ended != ended_ties.end())
      desk_->settle(tie, ended->second, now);
  }
}

}  // namespace faust::tuples
