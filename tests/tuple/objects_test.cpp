#include <numeric>

#include "tests/tuple/spaces.hpp"

namespace faust::test {
namespace {

using namespace std::chrono_literals;

class SharedObjects : public tuple_bench {
 protected:
  std::string leftovers() {
    return sql(
        "select (select count(*) from faust.space) + (select count(*) from faust.tuple) + "
        "(select count(*) from faust.tuple_receipt) + (select count(*) from faust.value_listing) + "
        "(select count(*) from faust.file where name = 'value')");
  }
};

TEST_F(SharedObjects, AnAtomAndADictionaryLoseNoUpdate) {
  const auto s = on_cores(4);
  for (const auto& options : {object_options{}, object_options{.hosted = hosting{.shards = 2}}}) {
    const scoped total = atom<long>::create(0, options);
    const scoped counts = dictionary<int>::create(options);
    const auto count = [](int n, const atom<long>& sum, const dictionary<int>& by_parity) {
      sum.update([&](long old) { return old + n; });
      by_parity.update(n % 2 == 0 ? "even" : "odd",
                       [](std::optional<int> old) { return old.value_or(0) + 1; });
    };
    std::vector<int> numbers(101);
    std::iota(numbers.begin(), numbers.end(), 0);
    s.map(count, numbers, total, counts).get();
    EXPECT_EQ(total.get(), 5050);
    EXPECT_EQ(counts.to_map(), (std::map<std::string, int>{{"even", 51}, {"odd", 50}}));

    EXPECT_FALSE(counts.add("odd", 1));
    EXPECT_TRUE(counts.remove("odd"));
    EXPECT_FALSE(counts.remove("odd") || counts.contains("odd"));
    EXPECT_TRUE(counts.add("odd", 1));
    counts.set("even", 2);
    EXPECT_EQ(counts.get("even"), 2);
    EXPECT_THAT(counts.keys(), ElementsAre("even", "odd"));
    EXPECT_THROW(total.update([](long) -> long { throw std::domain_error("no"); }),
                 std::domain_error);
    EXPECT_EQ(total.get(), 5050);
  }
  EXPECT_EQ(leftovers(), "0");
}

TEST_F(SharedObjects, AChannelJoinsFunctionsOnOneCoreAndANameJoinsPrograms) {
  const auto s = on_cores(1);
  const auto words = channel<std::optional<std::string>>::create({"words"});
  const auto joined = s.async(
      [](const channel<std::optional<std::string>>& from) {
        std::string all;
        while (const auto word = from.receive()) all += *word;
        return all;
      },
      words);
  s.async([] {
    const auto to = channel<std::optional<std::string>>::create({"words"});
    for (const auto* word : {"a", "b", "c"}) to.send(word);
    to.send(std::nullopt);
  });
  EXPECT_EQ(joined.get(), "abc");
  EXPECT_EQ(words.try_receive(), std::nullopt);
  EXPECT_THAT(refusal_of([] { atom<int>::create(0, {"words"}); }),
              HasSubstr("name of a shared channel"));
  atom<int>::create(1, {"first"});
  EXPECT_THAT(sh("faust tuple get first ''").err, HasSubstr("would break"));
  EXPECT_EQ(atom<int>::create(2, {"first"}).get(), 1);
  EXPECT_THAT(refusal_of([] { static_cast<void>(atom<int>().get()); }),
              HasSubstr("refers to nothing"));
  EXPECT_EQ(ok("faust purge --all --objects | tail -1"), "purged 2 shared objects");
  EXPECT_EQ(leftovers(), "0");
}

TEST_F(SharedObjects, AValueReachesAHostOnceAndLeavesItsCacheAgain) {
  const auto s = on_cores(2);
  const auto in_cache = [&] {
    return ok("find \"$FAUST_HOME\"/agents/*/cache -type f -size +19M -size -21M | wc -l");
  };
  const auto table = shared_value<std::string>::create(std::string().append(20'000'000, 'x'));
  const auto look_up = [](int at, const shared_value<std::string>& text) {
    return text.get().size() + at;
  };
  EXPECT_THAT(s.map(look_up, std::vector{0, 1, 2, 3}, table).get(),
              ElementsAre(20'000'000, 20'000'001, 20'000'002, 20'000'003));
  EXPECT_EQ(in_cache(), "1");
  EXPECT_EQ(sql("select count(*) from faust.transfer where bytes = 20000005"), "1");
  EXPECT_EQ(table.get().size(), 20'000'000);
  table.dispose();
  EXPECT_THAT(refusal_of<not_found>([&] { s.async(look_up, 0, table).get(); }),
              HasSubstr("disposed of"));
  EXPECT_EQ(leftovers(), "0");
  eventually("the cache to let it go", [&] { return in_cache() == "0"; });
}

TEST_F(SharedObjects, ASequenceIsFetchedAsItIsReadAndATasksObjectsArePurgedWithIt) {
  const auto s = on_cores(1);
  const auto made = s.async([] {
                       std::vector<long> all(300'000);
                       std::iota(all.begin(), all.end(), 0);
                       return shared_sequence<long>::create(all);
                     }).get();
  EXPECT_EQ(made.size(), 300'000);
  EXPECT_EQ(s.async(
                 [](const shared_sequence<long>& all) {
                   return std::accumulate(all.begin(), all.end(), 0L);
                 },
                 made)
                .get(),
            299'999L * 150'000);
  EXPECT_EQ(made.at(299'999), 299'999);
  EXPECT_THROW(static_cast<void>(made.at(300'000)), std::out_of_range);

  auto place = made.begin();
  EXPECT_EQ(*place, 0);
  ok("faust purge --all");
  EXPECT_EQ(leftovers(), "0");
  EXPECT_EQ(*++place, 1);
  EXPECT_THROW(static_cast<void>(std::accumulate(place, made.end(), 0L)), not_found);

  const scoped bytes = shared_sequence<char>::create(std::string("abc"));
  EXPECT_EQ(std::string(bytes.begin(), bytes.end()), "abc");
  const scoped none = shared_sequence<bool>::create(std::vector<bool>());
  EXPECT_TRUE(none.begin() == none.end());
}

}  // namespace
}  // namespace faust::test
