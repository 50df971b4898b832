#include <rapidcheck.h>
#include <sys/resource.h>

#include <cmath>
#include <csignal>
#include <faust/flow/keys.hpp>

#include "framework/data/incoming.hpp"
#include "framework/flow/runs.hpp"
#include "framework/flow/splits.hpp"
#include "tests/support/expectations.hpp"

namespace faust::test {
namespace {

using namespace dataflow;
using entries = std::vector<std::pair<std::string, std::string>>;

struct collector : record_sink {
  void push(const flow_record& record) override { all.emplace_back(record.key, record.value); }
  entries all;
};

rc::Gen<std::string> text_of(const std::string& letters) {
  return rc::gen::container<std::string>(rc::gen::elementOf(letters));
}

byte_source in_steps(std::string_view bytes, std::size_t step) {
  return [bytes, step]() mutable {
    const auto some = bytes.substr(0, step);
    bytes.remove_prefix(some.size());
    return some;
  };
}

entries lines_of(std::string_view text, std::int64_t split, std::size_t step,
                 std::int64_t longest = 1000) {
  collector lines;
  const std::vector<chunked_file> file{
      {{1, 0, std::ssize(text), std::ssize(text), "fs:/f"}, {0, std::ssize(text) / 3}}};
  for (const auto& one : splits_of(file, {}, split, 1)) {
    for (const auto& range : one.pieces)
      read_lines(in_steps(text.substr(static_cast<std::size_t>(range.start)), step), range, longest,
                 lines);
  }
  return lines.all;
}

TEST(FlowLines, ComeOnceWhereverTheSplitsAndTheReadsAreCut) {
  EXPECT_TRUE(rc::check([] {
    const auto text = *text_of("ab\n\n\r");
    entries expected;
    std::istringstream whole(text);
    for (std::string line; std::getline(whole, line);)
      expected.emplace_back("", line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0)));
    RC_ASSERT(lines_of(text, *rc::gen::inRange(1, 12), *rc::gen::inRange(1U, 9U)) == expected);
  }));
}

TEST(FlowLines, AMarkOfUtf8IsDroppedAndOtherKindsOfFileAreNamed) {
  EXPECT_EQ(lines_of("\xef\xbb\xbf"
                     "a\r\nb",
                     100, 100),
            (entries{{"", "a"}, {"", "b"}}));
  EXPECT_THAT(refusal_of([] { lines_of("\x1f\x8b....", 100, 100); }),
              HasSubstr("fs:/f is compressed"));
  EXPECT_THAT(refusal_of([] { lines_of("\xff\xfe....", 100, 100); }), HasSubstr("iconv"));
  EXPECT_THAT(refusal_of([] { lines_of("BZh91AY&SY" + std::string(30, '.'), 100, 100); }),
              HasSubstr("compressed"));
  EXPECT_THAT(refusal_of([] { check_line_ends("a\rb\r", "f"); }), HasSubstr("CR alone"));
  EXPECT_THAT(refusal_of([] { lines_of("a\n0123456789", 100, 3, 8); }),
              HasSubstr("fs:/f has a line of over"));
}

template <class Key>
void expect_order_of_keys(const rc::Gen<Key>& keys) {
  EXPECT_TRUE(rc::check([&] {
    const auto a = *keys;
    const auto b = *keys;
    std::string first;
    std::string second;
    for (const bool descends : {false, true}) {
      const auto order =
          detail::key_bytes(a, first, descends).compare(detail::key_bytes(b, second, descends));
      RC_ASSERT((order < 0) == (descends ? b < a : a < b));
      RC_ASSERT((order == 0) == (a == b));
    }
  }));
}

TEST(FlowKeys, CompareAsTheirBytesDo) {
  const auto words = rc::gen::resize(3, text_of(std::string("a\0\1\xff", 4)));
  expect_order_of_keys(words);
  expect_order_of_keys(rc::gen::pair(words, rc::gen::arbitrary<std::int16_t>()));
  expect_order_of_keys(rc::gen::resize(3, rc::gen::container<std::vector<std::string>>(words)));
  expect_order_of_keys(rc::gen::arbitrary<std::uint64_t>());
  expect_order_of_keys(rc::gen::element(0.0, -0.0, 1e-310, -1.5, 1.5, -2.0, HUGE_VAL, -HUGE_VAL));
  expect_order_of_keys(rc::gen::element<std::optional<int>>(std::nullopt, INT32_MIN, 0, 7));
}

TEST(FlowKeys, AreNumberedOnceEach) {
  EXPECT_TRUE(rc::check([] {
    detail::key_index index;
    std::map<std::string, std::size_t> expected;
    for (auto size = *rc::gen::inRange(0U, 20U), n = 0U; n < 3000; ++n) {
      std::string key(size + n % 2, '\0');
      for (std::size_t at = 0; at < key.size(); ++at)
        key[at] = (n >> (at + size) % 11) % 2 == 0 ? 'a' : '\0';
      const auto [known, is_new] = expected.emplace(key, expected.size());
      RC_ASSERT(index.place_of(key, index.probe_for(key)) == std::pair(known->second, is_new));
    }
  }));
}

// The least memory merges two runs at a time, so most of these take several passes.
TEST(FlowShuffle, IsAStableSortWhateverTheMemoryAndTheRanges) {
  EXPECT_TRUE(rc::check([] {
    const auto common = std::string(*rc::gen::element(0U, 6U, 7U, 300U, 2000U), 'k');
    const bool are_numbered = *rc::gen::arbitrary<bool>();
    const int count = *rc::gen::inRange(1, 7);
    entries records;
    for (const auto& end : *rc::gen::container<std::vector<std::string>>(
             rc::gen::resize(9, text_of({"a\0\xff", 3})))) {
      std::string key;
      if (are_numbered)
        detail::append_ordered_bits(key, end.size() % static_cast<std::size_t>(count), 2);
      records.emplace_back(key.append(common).append(end), std::to_string(records.size()));
    }
    std::string file;
    run_writer writer([&](std::string_view bytes) { file += bytes; },
                      *rc::gen::element(50, 700, 100'000), {8, 8}, are_numbered);
    for (const auto& [key, value] : records) writer.push({key, value});
    writer.finish();
    const auto runs = writer.take_runs();
    std::vector<const run*> all(runs.size());
    std::ranges::transform(runs, all.begin(), [](const run& one) { return &one; });

    const auto ranges = are_numbered ? numbered_ranges(count) : even_ranges(all, count);
    RC_ASSERT(std::ssize(ranges) == count);
    collector merged;
    for (const auto& keys : ranges) {
      const auto open = [&](std::size_t n, std::int64_t /*step*/) {
        const auto [start, end] = part_for(runs[n], keys);
        return in_steps(std::string_view(file).substr(static_cast<std::size_t>(start),
                                                      static_cast<std::size_t>(end - start)),
                        11);
      };
      merge_runs(runs.size(), open, keys,
                 {records.size() % 2 == 0 ? 1 : 100'000'000, 0, testing::TempDir()}, merged);
    }
    std::ranges::stable_sort(records, {}, &entries::value_type::first);
    RC_ASSERT(merged.all == records);
  }));
}

TEST(FlowShuffle, ASpillThatFindsNoRoomSaysWhereAndPassesNothingOn) {
  std::string one_run;
  append_record(one_run, {"key", std::string(5000, 'v')});
  const auto open = [&](std::size_t, std::int64_t) { return in_steps(one_run, 4096); };
  rlimit usual{};
  ::getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit cramped{8000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &cramped);
  collector merged;
  const auto said = refusal_of<data::cannot_keep>([&] {
    merge_runs(3, open, {}, {1, 0, testing::TempDir()}, merged);
  });
  ::setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(said,
              HasSubstr("cannot spill a shuffle to " + testing::TempDir() + ": File too large"));
  EXPECT_THAT(merged.all, IsEmpty());
}

TEST(FlowShuffle, CutsSkewedKeysIntoEvenRanges) {
  std::int64_t size = 0;
  run_writer writer([&](std::string_view bytes) { size += std::ssize(bytes); }, 1'000'000,
                    {256, 256}, false);
  for (int n = 0; n < 10'000; ++n)
    writer.push({(n % 10 == 0 ? "a" : "same start ") + std::to_string(n * 7919 % 10'007), ""});
  writer.finish();
  const auto only = writer.take_runs().at(0);
  for (const auto& keys : even_ranges({&only}, 8)) {
    const auto [start, end] = part_for(only, keys);
    EXPECT_NEAR(static_cast<double>(end - start) / static_cast<double>(size), 0.125, 0.01);
  }
}

}  // namespace
}  // namespace faust::test
