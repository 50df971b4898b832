#include "framework/tuple/space.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "framework/formats/text.hpp"
#include "framework/job/running_task.hpp"
#include "framework/job/surroundings.hpp"

namespace faust::detail {
namespace {

using namespace tuples;
using store::clock;

// Others wait for a durable space meanwhile.
constexpr std::size_t longest_part = 10'000;

// A caller's last reply is kept long after it has gone, unless it takes its leave.
bool is_worth_a_leave(const tuple_reply& reply) {
  return bytes_in(reply.items) + reply.items.size() * sizeof(item) > 512;
}

}  // namespace

/// One that is left by an exception may be in a line, or have an answer on its way, so it is not
/// used again.
class space::borrowed {
 public:
  explicit borrowed(space& owner) : owner_(owner) {
    owner_.record();
    const std::lock_guard lock(owner_.mutex_);
    if (owner_.idle_.empty()) owner_.idle_.push_back(std::make_unique<caller>());
    own_ = std::move(owner_.idle_.back());
    owner_.idle_.pop_back();
  }
  borrowed(const borrowed&) = delete;
  borrowed& operator=(const borrowed&) = delete;
  ~borrowed() {
    const std::lock_guard lock(owner_.mutex_);
    if (std::uncaught_exceptions() == exceptions_ && !own_->is_spent)
      owner_.idle_.push_back(std::move(own_));
  }

  caller& operator*() const { return *own_; }

 private:
  space& owner_;
  std::unique_ptr<caller> own_;
  int exceptions_ = std::uncaught_exceptions();
};

space::~space() {
  for (const auto& own : idle_) leave(*own, own->large_receipts);
}

void space::expect_tuples() const {
  if (record_.object.empty() || record_.object == "channel") return;
  throw invalid_input(
      fmt::format("{} is a shared {}, which a put or a get would break; read it instead",
                  formats::in_quotes(record_.name), record_.object));
}

void space::guard(std::string_view key, bool is_prefix, bool writes) const {
  if (key.size() > store::longest_tuple_key) {
    throw invalid_input(fmt::format("the key {} is longer than the limit of {} bytes; shorten it",
                                    formats::in_quotes(key), store::longest_tuple_key));
  }
  if (!rights_) return;
  const auto boundary = key.substr(0, key.find('/'));
  if (is_prefix && boundary == key) {
    throw access_denied(fmt::format(
        R"(the module {} may not match {} across boundaries; start the prefix with one and "/")",
        formats::in_quotes(rights_->name), formats::in_quotes(key)));
  }
  if (std::ranges::count(writes ? rights_->writes : rights_->reads, boundary) > 0) return;
  throw access_denied(fmt::format(
      "the module {0} may not {1} the boundary {2}; grant that in its file, with <{1}s "
      "boundary={2}/>",
      formats::in_quotes(rights_->name), writes ? "write" : "read", formats::in_quotes(boundary)));
}

// Modules' messages have the receiver's rank first in their keys.
int space::shard_of(std::string_view key) const {
  return record_.is_pinned
             ? std::abs(std::atoi(std::string(key.substr(0, 8)).c_str())) % record_.shards
             : tuples::shard_of(key, record_.shards);
}

std::int64_t space::tie() {
  const auto task = job::this_attempt();
  if (!task)
    throw invalid_input(
        "only a task can tie a take to its attempt, and this is none; take it untied");
  const std::lock_guard lock(mutex_);
  if (!tie_ || tie_->first != task->attempt)
    tie_.emplace(task->attempt, store::open_tie(*store_, id_, task->attempt, task->host));
  return tie_->second;
}

std::vector<tuple_reply> space::ask(caller& own, std::vector<shard_request>& requests,
                                    bool tries_once) {
  ++own.number;
  for (auto& [shard, request] : requests) request.caller = own.id, request.number = own.number;
  std::vector<tuple_reply> replies;
  if (shards_) {
    replies = shards_->ask(own.routes, requests, tries_once);
  } else {
    const auto task = job::this_attempt();
    replies.push_back(store::ask_durable(
        *store_, id_, requests[0].request,
        task ? std::optional(std::pair(task->attempt.job, task->attempt.at)) : std::nullopt));
  }
  for (const auto& reply : replies) {
    if (reply.status == tuple_status::gone) refuse_as_gone();
    if (reply.status == tuple_status::refused) throw invalid_input(reply.items.at(0).value);
  }
  return replies;
}

tuple_reply space::ask(caller& own, int shard, tuple_request request) {
  std::vector<shard_request> one;
  one.push_back({shard, std::move(request)});
  auto reply = std::move(ask(own, one)[0]);
  if (one[0].request.what != verb::read && is_worth_a_leave(reply))
    own.large_receipts.insert(shard);
  return reply;
}

// If this fails, what is left lapses by itself.
void space::leave(caller& own, const std::set<int>& shards) try {
  std::vector<shard_request> requests;
  requests.reserve(shards.size());
  for (const int shard : shards) requests.push_back({shard, {.what = verb::leave}});
  if (requests.empty()) return;
  for (const auto& reply : ask(own, requests, true))
    own.is_spent |= reply.status != tuple_status::done;
} catch (const error&) {
  own.is_spent = true;
}

std::vector<std::size_t> space::put(std::vector<item> items, time_point deadline) {
  if (items.empty()) return {};
  const borrowed own(*this);
  expect_tuples();
  struct load {
    std::vector<std::size_t> places;
    std::size_t sent = 0;
  };
  std::map<int, load> loads;
  for (std::size_t n = 0; n < items.size(); ++n) {
    if (n == 0 || items[n].key != items[n - 1].key) guard(items[n].key, false, true);
    loads[shard_of(items[n].key)].places.push_back(n);
  }
  // Parts that are small beside a shard keep it within its memory.
  const auto largest_part =
      shards_ ? std::min<std::size_t>(record_.memory / 8, store::largest_batch / loads.size())
              : store::largest_batch;
  job::pause cores;
  std::vector<std::size_t> left_over;
  for (bool is_first = true; !loads.empty(); is_first = false) {
    std::vector<shard_request> requests;
    for (const auto& [shard, one] : loads) {
      auto& request =
          requests
              .emplace_back(shard_request{shard, {.patience = patience_until(deadline, is_first)}})
              .request;
      std::size_t size = 0;
      for (auto next = one.sent;
           next < std::min(one.places.size(), one.sent + longest_part) && size <= largest_part;
           ++next) {
        const auto& moved = request.items.emplace_back(std::move(items[one.places[next]]));
        size += 64 + moved.key.size() + moved.value.size();
      }
    }
    const auto replies = ask(*own, requests);
    for (std::size_t n = 0; n < requests.size(); ++n) {
      auto& [shard, request] = requests[n];
      auto& one = loads[shard];
      if (replies[n].status == tuple_status::done) {
        one.sent += request.items.size();
      } else if (clock::now() >= deadline) {
        left_over.insert(left_over.end(),
                         one.places.begin() + static_cast<std::ptrdiff_t>(one.sent),
                         one.places.end());
        one.sent = one.places.size();
      } else {
        for (auto next = one.sent; auto& unsent : request.items)
          items[one.places[next++]] = std::move(unsent);
        cores.begin();
      }
      if (one.sent == one.places.size()) loads.erase(shard);
    }
  }
  std::ranges::sort(left_over);
  return left_over;
}

bool space::fetch(tuple_request wanted, bool ties, time_point deadline,
                  const tuple_acceptor& accept) {
  const borrowed own(*this);
  guard(wanted.key, wanted.is_prefix, false);
  const bool takes = wanted.what == verb::take;
  if (takes) expect_tuples();
  const auto tied_to = wanted.tie = takes && ties ? tie() : 0;
  auto [items, shards] = find(*own, std::move(wanted), deadline);
  if (items.empty()) return false;
  std::vector<keyed<std::string>> found;
  found.reserve(items.size());
  for (auto& one : items) found.push_back({std::move(one.key), std::move(one.value)});
  try {
    accept(found);
  } catch (...) {
    for (const int shard : shards) {
      if (takes) ask(*own, shard, {.what = verb::undo, .tie = tied_to});
    }
    throw;
  }
  return true;
}

tuple_reply space::swap(const std::string& key, std::vector<item> values) {
  const borrowed own(*this);
  guard(key, false, true);
  return ask(*own, shard_of(key), {.what = verb::swap, .key = key, .items = std::move(values)});
}

std::vector<key_summary> space::keys(const std::string& prefix) {
  const borrowed own(*this);
  guard(prefix, true, false);
  std::vector<key_summary> all;
  for (int shard = 0; shard < std::max(record_.shards, 1); ++shard) {
    for (tuple_request page{.what = verb::list, .key = prefix, .most = 8192};;) {
      const auto found = ask(*own, shard, page).items;
      for (const auto& one : found)
        all.push_back({one.key, static_cast<tuple_key::kind>(one.holds), std::stoll(one.value)});
      if (std::ssize(found) < page.most) break;
      page.items = {found.back()};
    }
  }
  std::ranges::sort(all, {}, &key_summary::key);
  return all;
}

std::optional<std::pair<std::int64_t, std::int64_t>> space::census() {
  const borrowed own(*this);
  std::vector<shard_request> requests;
  while (std::ssize(requests) < record_.shards)
    requests.push_back({static_cast<int>(requests.size()), {.what = verb::count}});
  std::pair<std::int64_t, std::int64_t> total;
  for (const auto& reply : ask(*own, requests, true)) {
    if (reply.items.empty()) return std::nullopt;
    total.first += std::stoll(reply.items[0].key);
    total.second += std::stoll(reply.items[0].value);
  }
  return total;
}

std::string space::constant(const std::string& key) {
  std::unique_lock lock(mutex_);
  if (!constant_.empty()) return constant_;
  lock.unlock();
  std::string value;
  fetch({.what = verb::read, .key = key}, false, time_point::max(),
        [&](auto& found) { value = std::move(found[0].value); });
  lock.lock();
  return constant_ = std::move(value);
}

}  // namespace faust::detail
