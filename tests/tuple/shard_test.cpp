#include <rapidcheck.h>

#include "agents/tuple/replica.hpp"
#include "tests/support/expectations.hpp"

namespace faust::tuples {
namespace {

using namespace std::chrono_literals;

TEST(TupleWire, CarriesAnyRequestAndRefusesAnyPartOfOne) {
  EXPECT_TRUE(rc::check(
      [](const std::string& key, const std::vector<std::string>& values, std::uint32_t number) {
        tuple_request sent{
            .what = verb::take, .caller = INT64_MAX, .number = number, .key = key, .stays = true};
        for (const auto& value : values) sent.items.push_back({key, key_kind::set, value});
        std::string bytes;
        write(bytes, 7, sent);
        std::string_view rest = bytes;
        const auto [shard, got] = take_request(rest);
        RC_ASSERT(rest.empty() && shard == 7 && got.items == sent.items);
        RC_ASSERT(got.key == key && got.number == number && got.caller == INT64_MAX && got.stays);
        rest = std::string_view(bytes).substr(0, *rc::gen::inRange<std::size_t>(0, bytes.size()));
        RC_ASSERT_THROWS_AS(take_request(rest), error);
      }));
}

TEST(TupleWire, SpreadsLikeKeysEvenly) {
  std::array<int, 16> counts{};
  for (int n = 0; n < 16'000; ++n)
    ++counts.at(static_cast<std::size_t>(shard_of("rank/" + std::to_string(n), 16)));
  EXPECT_THAT(counts, testing::Each(testing::AllOf(testing::Gt(850), testing::Lt(1150))));
}

/// Callers of a shard whose follower lags, and takes over at any moment.
class rehearsal {
 public:
  rehearsal() { primary_->take_role({id_, 1, 0, true, ++epoch_, {{id_ + 1, 0, "", true}}}, now_); }

  void step(int action, std::size_t who) {
    auto& one = callers_.at(who);
    if (action == 0) return deliver();
    if (action == 1) return pass(600ms);
    if (action == 2) return fail_over();
    if (one.under_way) return;
    if (!one.is_unfinished) {
      one.request = {.what = action < 5 ? verb::put : verb::take,
                     .caller = static_cast<std::int64_t>(who) + 1,
                     .number = one.request.number,
                     .key = action % 2 == 0 ? "a" : "ab",
                     .is_prefix = action == 6,
                     .most = 2,
                     .stays = true,
                     .patience = 1s};
      if (action < 5)
        one.request.items = {{one.request.key, key_kind::queue, std::to_string(++made_)}};
    }
    ++one.request.number;
    send(one);
  }

  /// Each acknowledged put is taken once, or is still there.
  void check() {
    for (int round = 0; round < 8; ++round) deliver(), pass(1s);
    callers_[0] = {
        {.what = verb::take, .caller = 99, .number = 1, .is_prefix = true, .most = 1000}};
    send(callers_[0]);
    deliver();
    RC_ASSERT(!callers_[0].under_way);
    RC_ASSERT(put_ == taken_);
  }

 private:
  struct caller {
    tuple_request request = {};
    std::shared_ptr<order> under_way = {};
    bool is_unfinished = false;
  };

  static std::shared_ptr<order> new_order(const std::shared_ptr<void>& connection) {
    return std::make_shared<order>(order{{""}, 1, connection, 0});
  }

  std::unique_ptr<replica> new_replica(std::int64_t id) {
    return std::make_unique<replica>(
        id, 400,
        replica::outlets{[this](const auto&, tuple_request piece, const auto&) {
                           pieces_.push_back(std::move(piece));
                         },
                         [](order&) {}});
  }

  void send(caller& one) {
    primary_->ask(one.request, {one.under_way = new_order(connection_), 0}, now_);
    hear();
  }

  void hear() {
    for (auto& one : callers_) {
      if (!one.under_way || one.under_way->unanswered > 0) continue;
      const auto answered = std::exchange(one.under_way, nullptr);
      std::string_view bytes = answered->replies[0];
      const auto reply = take_reply(bytes);
      one.is_unfinished = reply.status != tuple_status::done;
      one.request.ticket = reply.ticket;
      if (!one.is_unfinished && one.request.what == verb::put)
        put_.insert(one.request.items[0].value);
      for (const auto& found : reply.items) taken_.insert(found.value);
    }
  }

  void feed_follower() {
    primary_->feed();
    for (const auto& piece : pieces_) follower_->ask(piece, {new_order(connection_), 0}, now_);
  }

  void deliver() {
    for (feed_follower(); !pieces_.empty(); feed_follower()) {
      pieces_.clear();
      primary_->hear_arrival(id_ + 1);
    }
    hear();
  }

  void pass(store::clock::duration time) {
    primary_->tick(now_ += time);
    hear();
  }

  // The follower may have changes that nobody has been told of, or not have them.
  void fail_over() {
    if (made_ % 2 == 0) feed_follower();
    pieces_.clear();
    primary_ = std::exchange(follower_, new_replica(++id_ + 1));
    primary_->take_role({id_, 1, 0, true, ++epoch_, {{id_ + 1, 0, "", false}}}, now_);
    std::vector<caller*> unanswered;
    for (auto& one : callers_) {
      if (std::exchange(one.under_way, nullptr)) unanswered.push_back(&one);
    }
    deliver();
    for (auto* one : unanswered) send(*one);
  }

  std::int64_t id_ = 1;
  std::int64_t epoch_ = 0;
  int made_ = 0;
  store::clock::time_point now_ = store::clock::now();
  std::shared_ptr<void> connection_ = std::make_shared<int>();
  std::vector<tuple_request> pieces_;
  std::unique_ptr<replica> primary_ = new_replica(1);
  std::unique_ptr<replica> follower_ = new_replica(2);
  std::array<caller, 5> callers_;
  std::multiset<std::string> put_;
  std::multiset<std::string> taken_;
};

TEST(Shards, LoseAndRepeatNothingThroughWaitsFullnessAndNewPrimaries) {
  EXPECT_TRUE(rc::check([] {
    rehearsal play;
    for (int steps = *rc::gen::inRange(0, 200); steps > 0; --steps)
      play.step(*rc::gen::resize(100, rc::gen::inRange(0, 8)),
                *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, 5)));
    play.check();
  }));
}

}  // namespace
}  // namespace faust::tuples
