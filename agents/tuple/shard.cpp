#include "agents/tuple/shard.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "framework/formats/text.hpp"

namespace faust::tuples {
namespace {

// What a `restore` request has in `most`.
enum restored : std::int64_t { stored, offer, tied, failed_tie, receipt_with_status };

std::int64_t size_of(const item& one) {
  constexpr std::int64_t overhead = 64;
  return overhead + std::ssize(one.key) + std::ssize(one.value);
}

std::string_view name_of(key_kind kind) {
  return store::key_kind_names.at(static_cast<std::size_t>(kind));
}

std::vector<std::int64_t> keys_of(const auto& map) {
  std::vector<std::int64_t> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

}  // namespace

std::int64_t shard::bytes_of(const std::vector<item>& items) {
  std::int64_t total = 0;
  for (const auto& one : items) total += size_of(one);
  return total;
}

void shard::add(item& one, bool is_returning, bin_place& hint) {
  if (hint == bins_.end() || hint->first != one.key) {
    bool is_new = false;
    std::tie(hint, is_new) = bins_.try_emplace(one.key);
    if (is_new) hint->second.holds = one.holds;
    if (is_new && one.holds == key_kind::set)
      hint->second.members = std::make_unique<std::unordered_multiset<std::string_view>>();
    if (arrivals != nullptr) arrivals->push_back(one.key);
  }
  auto& [holds, values, members] = hint->second;
  if (members && one.holds == key_kind::set && members->contains(one.value)) return;
  bytes_ += size_of(one);
  ++tuples_;
  const auto added =
      values.insert(is_returning || holds == key_kind::stack ? values.begin() : values.end(),
                    std::move(one.value));
  if (members) members->insert(*added);
}

void shard::give_back(std::vector<item>& items) {
  auto hint = bins_.end();
  std::for_each(items.rbegin(), items.rend(), [&](item& one) { add(one, true, hint); });
}

std::vector<item> shard::find(const tuple_request& request, bool takes) {
  std::vector<item> found;
  std::size_t size = 0;
  const auto has_room = [&] {
    return std::ssize(found) < request.most && size < store::largest_batch;
  };
  for (auto next = bins_.lower_bound(request.key);
       has_room() && next != bins_.end() &&
       (request.is_prefix ? next->first.starts_with(request.key) : next->first == request.key);) {
    auto& [holds, values, members] = next->second;
    auto value = values.begin();
    for (; has_room() && value != values.end(); ++value) {
      size += value->size();
      if (takes && members) members->erase(members->find(*value));
      found.push_back({next->first, holds, takes ? std::move(*value) : *value});
    }
    if (takes) values.erase(values.begin(), value);
    next = values.empty() ? bins_.erase(next) : std::next(next);
  }
  if (takes) bytes_ -= bytes_of(found), tuples_ -= std::ssize(found);
  return found;
}

tuple_reply shard::put(std::vector<item>& items) {
  std::unordered_map<std::string_view, key_kind> new_keys;
  const bool is_mixed =
      std::ranges::any_of(items, [&](const item& one) { return one.holds != items[0].holds; });
  const item* before = nullptr;
  for (const auto& one : items) {
    if (before != nullptr && before->holds == one.holds && before->key == one.key) continue;
    before = &one;
    const auto known = bins_.find(one.key);
    const auto held = known != bins_.end() ? known->second.holds
                      : is_mixed           ? new_keys.try_emplace(one.key, one.holds).first->second
                                           : one.holds;
    if (held != one.holds) {
      return refusal(fmt::format(
          "the key {} holds a {}, not a {}; put it as a {}, or take all its tuples first",
          formats::in_quotes(one.key), name_of(held), name_of(one.holds), name_of(held)));
    }
  }
  auto hint = bins_.end();
  for (auto& one : items) add(one, false, hint);
  return {};
}

tuple_reply shard::take(const tuple_request& request) {
  if (failed_ties_.contains(request.tie)) {
    withdraw(request.caller);
    return refusal("this attempt has ended or was given up for lost, so no take can be tied to it");
  }
  tuple_reply reply;
  if (auto kept = offers_.extract(request.caller)) {
    reply.items = std::move(kept.mapped());
    bytes_ -= bytes_of(reply.items);
  } else {
    reply.items = find(request, true);
  }
  if (reply.items.empty()) return {tuple_status::empty};
  if (request.tie != 0) {
    holds_[request.tie].push_back({request.caller, reply.items});
    bytes_ += bytes_of(reply.items);
  }
  return reply;
}

tuple_reply shard::swap(tuple_request& request) {
  if (request.items.empty()) return refusal("a swap has no value");
  tuple_reply reply{tuple_status::done, 0, find(request, false)};
  if (request.items.size() == 2 &&
      request.items[0].value != (reply.items.empty() ? "" : reply.items[0].value)) {
    reply.status = tuple_status::differs;
    return reply;
  }
  find(request, true);
  auto hint = bins_.end();
  item next{request.key, key_kind::queue, std::move(request.items.back().value)};
  if (!next.value.empty()) add(next, true, hint);
  return reply;
}

void shard::undo(const tuple_request& request, std::vector<item>& taken) {
  if (request.tie != 0) {
    const auto held = holds_.find(request.tie);
    if (held == holds_.end()) return;
    auto& all = held->second;
    const auto last = std::find_if(all.rbegin(), all.rend(),
                                   [&](const hold& one) { return one.caller == request.caller; });
    if (last == all.rend()) return;
    bytes_ -= bytes_of(last->items);
    all.erase(std::next(last).base());
  }
  give_back(taken);
}

void shard::withdraw(std::int64_t caller) {
  if (auto kept = offers_.extract(caller)) {
    bytes_ -= bytes_of(kept.mapped());
    give_back(kept.mapped());
  }
}

tuple_reply shard::list(const tuple_request& request) const {
  tuple_reply reply;
  const bool goes_on = !request.items.empty() && request.items[0].key >= request.key;
  for (auto next = goes_on ? bins_.upper_bound(request.items[0].key)
                           : bins_.lower_bound(request.key);
       next != bins_.end() && next->first.starts_with(request.key) &&
       std::ssize(reply.items) < request.most;
       ++next)
    reply.items.push_back(
        {next->first, next->second.holds, std::to_string(next->second.values.size())});
  return reply;
}

void shard::restore(tuple_request& request) {
  if (request.most == restored::offer || request.most == restored::tied)
    bytes_ += bytes_of(request.items);
  if (request.most == restored::stored) {
    give_back(request.items);
  } else if (request.most == restored::offer) {
    offers_[request.caller] = std::move(request.items);
  } else if (request.most == restored::tied) {
    holds_[request.tie].push_back({request.caller, std::move(request.items)});
  } else if (request.most == restored::failed_tie) {
    failed_ties_.insert(request.tie);
  } else {
    const auto status = static_cast<tuple_status>(request.most - restored::receipt_with_status);
    receipts_[request.caller] = {request.number, {status, 0, std::move(request.items)}};
  }
}

void shard::describe(const std::function<void(const tuple_request&)>& visit) const {
  constexpr std::size_t piece = std::size_t{1} << 20U;
  const auto restoring = [](std::int64_t what, std::int64_t caller, std::vector<item> items) {
    return tuple_request{
        .what = verb::restore, .caller = caller, .most = what, .items = std::move(items)};
  };
  for (const auto& [key, one] : bins_) {
    // From the back, as each piece goes in front. As a queue's, so that none is taken for a repeat.
    for (auto value = one.values.rbegin(); value != one.values.rend();) {
      std::vector<item> items;
      for (std::size_t size = 0; size < piece && value != one.values.rend(); ++value) {
        items.push_back({key, value == one.values.rbegin() ? one.holds : key_kind::queue, *value});
        size += static_cast<std::size_t>(size_of(items.back()));
      }
      std::ranges::reverse(items);
      visit(restoring(restored::stored, 0, std::move(items)));
    }
  }
  for (const auto& [caller, items] : offers_) visit(restoring(restored::offer, caller, items));
  for (const auto& [tie, all] : holds_) {
    for (const auto& [caller, items] : all) {
      auto request = restoring(restored::tied, caller, items);
      request.tie = tie;
      visit(request);
    }
  }
  for (const auto tie : failed_ties_)
    visit({.what = verb::restore, .most = restored::failed_tie, .tie = tie});
  for (const auto& [caller, last] : receipts_) visit(receipt_for(caller, last.number, last.reply));
}

tuple_request shard::receipt_for(std::int64_t caller, std::int64_t number,
                                 const tuple_reply& reply) {
  return {.what = verb::restore,
          .caller = caller,
          .number = number,
          .most = restored::receipt_with_status + static_cast<std::int64_t>(reply.status),
          .items = reply.items};
}

// What a primary decides by itself.
void shard::follow(tuple_request& request) {
  if (request.what == verb::offer) {
    bytes_ += bytes_of(offers_[request.caller] = find(request, true));
  } else if (request.what == verb::withdraw) {
    withdraw(request.caller);
  } else if (request.what == verb::restore) {
    restore(request);
  } else if (request.what == verb::forget) {
    receipts_.erase(request.caller);
  } else if (auto ended = holds_.extract(request.tie); ended && request.what == verb::settle) {
    const bool has_succeeded = request.most != 0;
    if (!has_succeeded) failed_ties_.insert(request.tie);
    for (auto& all = ended.mapped(); !all.empty(); all.pop_back()) {
      bytes_ -= bytes_of(all.back().items);
      if (!has_succeeded) give_back(all.back().items);
    }
  }
}

tuple_reply shard::answer(tuple_request& request, tuple_reply& last) {
  if (request.what == verb::put) return put(request.items);
  if (request.what == verb::take) return take(request);
  if (request.what == verb::swap) return swap(request);
  request.what == verb::undo ? undo(request, last.items) : withdraw(request.caller);
  return {};
}

const tuple_reply& shard::apply(tuple_request request) {
  if (request.what == verb::list) return passing_ = list(request);
  if (request.what == verb::read) {
    passing_ = {tuple_status::done, 0, find(request, false)};
    if (passing_.items.empty()) passing_.status = tuple_status::empty;
    return passing_;
  }
  if (request.what >= verb::offer) {
    follow(request);
    return passing_ = {};
  }
  auto& last = receipts_[request.caller];
  last = {request.number, answer(request, last.reply)};
  return last.reply;
}

const tuple_reply* shard::earlier_reply(const tuple_request& request) const {
  const auto last = receipts_.find(request.caller);
  return last != receipts_.end() && last->second.number >= request.number ? &last->second.reply
                                                                          : nullptr;
}

bool shard::has_tuples(const std::string& key, bool is_prefix) const {
  const auto first = bins_.lower_bound(key);
  return first != bins_.end() && (is_prefix ? first->first.starts_with(key) : first->first == key);
}

std::vector<std::int64_t> shard::callers_with_offers() const { return keys_of(offers_); }
std::vector<std::int64_t> shard::ties() const { return keys_of(holds_); }

std::vector<std::int64_t> shard::idle_callers() {
  std::vector<std::int64_t> idle;
  for (auto& [caller, last] : receipts_) {
    if (std::exchange(last.is_idle, true)) idle.push_back(caller);
  }
  return idle;
}

}  // namespace faust::tuples
