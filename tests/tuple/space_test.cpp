// What holds for both kinds of space.
#include <fmt/core.h>

#include <cmath>
#include <csignal>
#include <deque>
#include <random>

#include "tests/support/faulty_link.hpp"
#include "tests/tuple/spaces.hpp"

namespace faust::test {
namespace {

using namespace std::chrono_literals;

struct point {
  double x = 0;
  std::vector<int> tags;
  FAUST_FIELDS(x, tags);
  bool operator==(const point&) const = default;
};

// The parameter is the number of copies; none for a durable space.
class Tuples : public tuple_bench, public testing::WithParamInterface<int> {
 protected:
  void SetUp() override {
    tuple_bench::SetUp();
    ok("faust up --cores 1");
    if (GetParam() == 2) start_agent("other", "--cores 0");
    space = GetParam() == 0 ? tuple_space("s")
                            : tuple_space("s", {.shards = 3, .replicas = GetParam()});
  }
  void TearDown() override {
    space = {};
    tuple_bench::TearDown();
  }

  pid_t start_waiter(const std::string& words, const std::string& file, int waiters_then) {
    const auto pid = start(fmt::format("exec faust tuple {} >{}", words, file));
    await_waiters(waiters_then);
    return pid;
  }

  tuple_space space;
};

constexpr std::array kinds{"Durable", "Hosted", "TwoCopies"};
INSTANTIATE_TEST_SUITE_P(, Tuples, testing::Values(0, 1, 2), [](const auto& kind) {
  return kinds.at(static_cast<std::size_t>(kind.param));
});

/// What a space should hold.
class model {
 public:
  bool put(const tuple_key& key, const std::vector<int>& values) {
    auto& [holds, all] = keys_[key.name()];
    if (!all.empty() && holds != key.get_kind()) return false;
    holds = key.get_kind();
    for (const int value : values) {
      if (holds == tuple_key::kind::set && std::ranges::count(all, value) > 0) continue;
      holds == tuple_key::kind::stack ? all.push_front(value) : all.push_back(value);
    }
    return true;
  }

  std::vector<int> fetch(const std::string& key, std::size_t most, bool takes) {
    auto& all = keys_[key].second;
    const auto end = all.begin() + static_cast<std::ptrdiff_t>(std::min(most, all.size()));
    std::vector<int> found(all.begin(), end);
    if (takes) all.erase(all.begin(), end);
    return found;
  }

 private:
  std::map<std::string, std::pair<tuple_key::kind, std::deque<int>>> keys_;
};

TEST_P(Tuples, QueuesStacksAndSetsFollowTheirModel) {
  const std::array<std::string, 6> names{"",         "a",    "a/1", std::string("a\0b", 3),
                                         "\xff\xff", "'; --"};
  std::mt19937 random(7);  // NOLINT(cert-msc32-c, cert-msc51-cpp)
  model expected;
  for (int step = 0; step < 200; ++step) {
    const auto& name = names.at(random() % names.size());
    const auto count = 1 + random() % 4;
    if (const auto choice = random() % 5; choice < 2) {
      const tuple_key key(name, static_cast<tuple_key::kind>(random() % 3));
      std::vector<int> values(count);
      for (auto& value : values) value = static_cast<int>(random() % 5);
      EXPECT_THAT(
          refusal_of([&] { space.put_many(key, values); }),
          HasSubstr(expected.put(key, values) ? "(accepted)" : "take all its tuples first"));
    } else if (choice == 2) {
      ASSERT_EQ(values_of(space.read_many<int>(name, count, {})),
                expected.fetch(name, count, false))
          << step;
    } else {
      const auto found = space.get_many<int>(tuple_key::prefix(name), count, {});
      for (const auto& [key, value] : found) {
        ASSERT_TRUE(key.starts_with(name));
        ASSERT_THAT(expected.fetch(key, 1, true), ElementsAre(value)) << step;
      }
      ASSERT_TRUE(!found.empty() || expected.fetch(name, 1, false).empty());
    }
  }
  for (const auto& [key, holds, count] : space.keys())
    EXPECT_EQ(count, std::ssize(expected.fetch(key, SIZE_MAX, false)));
}

TEST_P(Tuples, ValuesAreTypedOrRawAndOneOfAnotherTypeStays) {
  space.put("p", point{1.5, {2, 3}});
  EXPECT_EQ(ok("faust tuple read s p"), "[1.5,[2,3]]");
  EXPECT_THAT(refusal_of([&] { space.get<int>("p"); }),
              HasSubstr("under the key \"p\" stays there"));
  EXPECT_EQ(space.get<point>("p"), (point{1.5, {2, 3}}));
  EXPECT_EQ(space.try_get<point>("p", 10ms), std::nullopt);

  ok(R"(faust tuple put s k hello -5 ''; faust tuple put s n --typed 42; printf 'a\0\377' | faust tuple put s raw --file -)");
  EXPECT_THAT(values_of(space.get_many<std::string>("k", 9)), ElementsAre("hello", "-5", ""));
  EXPECT_EQ(ok("faust tuple read s n --json"), R"({"key":"n","value":42})");
  EXPECT_EQ(sh("faust tuple get s n >/dev/full").code, 1);
  EXPECT_EQ(space.get<int>("n"), 42);
  EXPECT_EQ(ok("faust tuple read s raw --json"), R"({"key":"raw","value_hex":"6100ff"})");
  space.put("nan", std::vector{0.0, std::nan("")});
  EXPECT_THAT(sh("faust tuple get s nan").err, HasSubstr("JSON cannot hold"));
  EXPECT_TRUE(std::isnan(space.get<std::vector<double>>("nan").at(1)));
  EXPECT_EQ(sh("faust tuple get typo k --timeout 0s").code, 3);
  EXPECT_EQ(listed("typo", "name"), "(none)");
  EXPECT_EQ(sh("faust tuple get s raw --raw").out, std::string("a\0\377", 3));
  EXPECT_EQ(sh("faust tuple get s raw --timeout 10ms").code, 3);

  const std::string largest(tuple_space::largest_value, 'x');
  space.put("big", raw_bytes{largest});
  EXPECT_TRUE(space.get<std::string>("big") == largest);
  EXPECT_THAT(refusal_of([&] { space.put("big", largest + "x"); }),
              HasSubstr("the limit is 16 MiB"));
  EXPECT_THAT(refusal_of([&] { space.put(std::string(1025, 'k'), 1); }), HasSubstr("1024 bytes"));
  EXPECT_THAT(refusal_of([&] { space.put(tuple_key::prefix("k"), 1); }), HasSubstr("whole key"));
}

TEST_P(Tuples, ABatchOfManyKeysIsListedAndTakenByPrefix) {
  std::map<std::string, int> all;
  for (int n = 0; n < 10'000; ++n) all[fmt::format("cell/{}", n)] = n;
  EXPECT_THAT(space.put_many(all), IsEmpty());
  space.put("cellar", -1);
  EXPECT_EQ(space.keys("cell/").size(), all.size());
  EXPECT_EQ(listed("s", "tuples"), "10001");
  EXPECT_THAT(refusal_of([&] { space.get_many<std::string>(tuple_key::prefix("cell/"), 9000); }),
              HasSubstr("stays there"));
  EXPECT_EQ(space.read_many<int>(tuple_key::prefix("cell/"), 20'000).size(), all.size());
  EXPECT_EQ(space.read_many<int>(tuple_key::prefix("cell/"), 9000).size(), 9000);
  std::map<std::string, int> taken;
  while (taken.size() < all.size()) {
    for (const auto& [key, value] : space.get_many<int>(tuple_key::prefix("cell/"), 3000))
      ASSERT_TRUE(taken.emplace(key, value).second);
  }
  EXPECT_EQ(taken, all);
  EXPECT_EQ(ok("faust tuple get s cell --prefix -n 5"), "cellar\t-1");
}

TEST_P(Tuples, WaitersAreServedInOrderAndADeadOneSwallowsNothing) {
  const auto first = start_waiter("get s k", "first", 1);
  const auto reader = start_waiter("read s k", "reader", 2);
  const auto dead = start_waiter("get s k", "dead", 3);
  const auto second = start_waiter("get s k", "second", 4);
  ::kill(dead, SIGKILL);
  finish(dead);
  space.put("k", 1);
  EXPECT_EQ(finish(first), 0);
  space.put("k", 2);
  EXPECT_EQ(finish(reader) + finish(second), 0);
  EXPECT_EQ(read("first") + read("reader") + read("second"), "1\n2\n2\n");

  await_waiters(0);
  const auto any = start("exec faust tuple get s a/ --prefix >any");
  await_waiters(GetParam() == 0 ? 1 : 3);
  space.put("a/b", 3);
  EXPECT_EQ(finish(any), 0);
  EXPECT_EQ(read("any"), "a/b\t3\n");
  EXPECT_EQ(listed("s", "waiters") + listed("s", "tuples"), "00");
}

TEST_P(Tuples, ACanceledOrFrozenTaskSwallowsNothing) {
  // It outlives the signal, so only the store can tell that it is no longer wanted.
  ok("faust submit -J deaf --shell -- 'trap \"\" TERM; faust tuple get s k --timeout 1m & echo $! "
     ">pid; wait'");
  await_waiters(1);
  // The first wait is too recent to be doubted.
  EXPECT_EQ(space.try_get<int>("other", 150ms), std::nullopt);
  ok("faust cancel deaf");
  space.put("k", 1);
  EXPECT_EQ(space.try_get<int>("k", 30s), 1);
  ::kill(await_pids("pid", 1)[0], SIGKILL);

  ok("faust submit -J frozen -- sh -c 'echo $$ >frozen; exec faust tuple get s f'");
  const auto frozen = await_pids("frozen", 1)[0];
  eventually("its place in line", [&] { return listed("s", "waiters") != "0"; });
  EXPECT_EQ(space.try_get<int>("other", 150ms), std::nullopt);
  ::kill(frozen, SIGSTOP);
  space.put("f", 2);
  EXPECT_EQ(space.try_get<int>("f", 30s), 2);
  ::kill(frozen, SIGCONT);
  space.put("f", 3);
  EXPECT_EQ(ok("faust wait -q frozen; faust logs frozen"), "3");
}

TEST_P(Tuples, ATiedTakeReturnsUnlessItsAttemptSucceeds) {
  space.put_many("k", std::vector{1, 2, 3, 4});
  EXPECT_THAT(refusal_of([&] { space.tied().get<int>("k"); }), HasSubstr("only a task"));
  EXPECT_EQ(ok("faust run --retries 1 --shell -- 'faust tuple get s k --tied -n 9 >taken; "
               "[ $FAUST_ATTEMPT = 2 ] || kill -KILL $$; faust tuple put s k --typed 5 6' "
               "2>/dev/null; xargs <taken"),
            "1 2 3 4");
  const job::service s;
  const auto failing = s.async(
      [](const tuple_space& from) -> int {
        throw std::runtime_error(std::to_string(from.get_many<int>("k", 2).size()));
      },
      space.tied());
  EXPECT_EQ(refusal_of<std::runtime_error>([&] { failing.get(); }), "2");
  EXPECT_EQ(s.async(await_long, space.tied(), "k").get(), 5);
  ok("faust purge --all");
  EXPECT_THAT(values_of(space.get_many<int>("k", 9)), ElementsAre(6));
  EXPECT_EQ(sql("select count(*) from faust.tuple_hold"), "0");
}

TEST_P(Tuples, FunctionsThatWaitForEachOtherShareOneCore) {
  const job::service s;
  const auto player = [](const tuple_space& table, const std::string& own,
                         const std::string& other) {
    long ball = 0;
    while (ball < 99) table.put(other, (ball = table.get<long>(own)) + 1);
    return ball;
  };
  const auto both =
      when_all(s.async(player, space, "ping", "pong"), s.async(player, space, "pong", "ping"));
  space.put("ping", 0);
  EXPECT_EQ(both.get(), std::tuple(100L, 99L));
}

TEST_P(Tuples, DisposalEndsTheWaitsAndLeavesNothing) {
  space.put("kept", 1);
  const auto waiting = job::service().async(await_long, space, "k");
  await_waiters(1);
  ok("faust tuple rm s");
  EXPECT_THAT(refusal_of<not_found>([&] { waiting.get(); }), HasSubstr("has been disposed of"));
  EXPECT_THAT(refusal_of<not_found>([&] { space.put("k", 1); }), HasSubstr("\"s\""));
  EXPECT_EQ(tuple_space("s").try_read<int>("kept"), std::nullopt);
  EXPECT_EQ(sh("faust tuple rm t").code, 2);
}

TEST_P(Tuples, AProgramThatHasEndedLeavesNoCopyOfWhatItTook) {
  const auto rounds = [&](int count) {
    for (int n = 0; n < count; ++n)
      ok("faust tuple put s k $(yes | head -1000) && faust tuple get s k -n 1000");
  };
  if (GetParam() == 0) {
    rounds(1);
    EXPECT_EQ(sql("select coalesce(sum(cardinality(items)), 0) from faust.tuple_receipt"), "0");
    return;
  }
  const auto agents_kibibytes = [&] {
    return std::stol(ok(fmt::format("awk '/RssAnon/ {{print $2}}' /proc/{}/status", agent_pid())));
  };
  rounds(3);
  const auto before = agents_kibibytes();
  // Their replies come to 1.5 MB.
  rounds(20);
  EXPECT_LT(agents_kibibytes() - before, 700);
}

// S3, and the rule that notifications are hints
TEST_P(Tuples, LostRepliesAndHintsMakeNoSecondTuple) {
  faulty_link link(folder(), database());
  link.lose_notifications();
  const auto through_link = "export FAUST_STORE='" + link.uri() + "'; ";
  link.lose_replies_with(GetParam() == 0 ? "done" : std::string("\0\0\0\3\0\0\0C", 8), 2);
  ok(through_link + "faust tuple put s k once twice");
  EXPECT_EQ(link.losses_left(), 0);
  link.lose_replies_with("once", 2);
  EXPECT_EQ(ok(through_link + "faust tuple get s k"), "once");
  EXPECT_EQ(link.losses_left(), 0);
  EXPECT_THAT(values_of(space.get_many<std::string>("k", 9)), ElementsAre("twice"));

  const auto waiter = start(through_link + "exec faust tuple get s k >late");
  await_waiters(1);
  space.put("k", "late");
  EXPECT_EQ(finish(waiter), 0);
  EXPECT_EQ(read("late"), "late\n");
}

}  // namespace
}  // namespace faust::test
