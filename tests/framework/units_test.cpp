#include "framework/formats/units.hpp"

#include <fmt/core.h>
#include <rapidcheck.h>

#include <csignal>

#include "framework/formats/indices.hpp"
#include "framework/formats/shell_words.hpp"
#include "framework/formats/text.hpp"
#include "tests/support/expectations.hpp"

namespace faust::test {
namespace {

using namespace formats;
constexpr auto strict = bare_number::refused;

TEST(Units, SizesAreDecimalOrBinaryAsWritten) {
  EXPECT_EQ(parse_size("0.5GB", strict), 500'000'000);
  EXPECT_EQ(parse_size("512MiB", strict), 512 << 20);
  EXPECT_EQ(parse_size(" 2 gb ", strict), 2'000'000'000);
  EXPECT_EQ(parse_size("1G", strict), 1 << 30);
  EXPECT_EQ(parse_size("1000", bare_number::accepted), 1000);
  EXPECT_THAT(refusal_of([] { parse_size("1000", strict); }), HasSubstr("write 1000MB or 1000GB"));
  for (const char* bad : {"", "GB", "-1GB", "1XB", "1GB2", "nan", "1,5GB", "1e400GB"}) {
    EXPECT_THAT(refusal_of([&] { parse_size(bad, strict); }), HasSubstr("is not a size")) << bad;
  }
  EXPECT_THAT(refusal_of([] { parse_size("1e30GB", strict); }), HasSubstr("limit"));
}

TEST(Units, DurationsNeedAUnitOnTheCommandLine) {
  EXPECT_EQ(parse_duration("250ms", strict), 0.25);
  EXPECT_EQ(parse_duration("90s", strict), 90);
  EXPECT_EQ(parse_duration("1h30m", strict), 5400);
  EXPECT_EQ(parse_duration("01:30:00", strict), 5400);
  EXPECT_EQ(parse_duration("2-12:00:00", strict), 216'000);
  EXPECT_EQ(parse_duration("10.0", bare_number::accepted), 10);
  EXPECT_THAT(refusal_of([] { parse_duration("90", strict); }), HasSubstr("write 90s or 90m"));
  for (const char* bad : {"", "1h30", "30:00", "00:61:00", "-5s", "5 parsecs", "inf", "s"}) {
    EXPECT_THAT(refusal_of([&] { parse_duration(bad, strict); }), HasSubstr("is not a duration"))
        << bad;
  }
}

TEST(Units, RatesTellBitsFromBytes) {
  EXPECT_EQ(parse_rate("100MB/s"), 100e6);
  EXPECT_EQ(parse_rate("100MBps"), 100e6);
  EXPECT_EQ(parse_rate(" 0.5 MiB/s "), 512 << 10);
  EXPECT_EQ(parse_rate("1Gbit/s"), 125e6);
  for (const char* bits : {"100Mbps", "100mbps", "100Mb/s", "100 MBIT/S", "1e8bits/s"})
    EXPECT_EQ(parse_rate(bits), 12.5e6) << bits;
  for (const char* bad : {"", "100", "100MB", "5M/s", "5/s", "5ps", "-1MB/s", "1mb/s", "1MBPS"})
    EXPECT_THAT(refusal_of([&] { parse_rate(bad); }), HasSubstr("like 100MB/s")) << bad;
  EXPECT_THAT(refusal_of([] { parse_rate("1e30GB/s"); }), HasSubstr("limit"));
  EXPECT_EQ(format_rate(125e6), "125MB/s");
  EXPECT_EQ(format_rate(0), "0B/s");
}

TEST(Units, EveryWayOfWritingADurationAgrees) {
  EXPECT_TRUE(rc::check([] {
    const int total = *rc::gen::inRange(0, 400'000);
    const auto [hours, minutes, seconds] = std::tuple(total / 3600, total / 60 % 60, total % 60);
    RC_ASSERT(parse_duration(fmt::format("{}h{}m{}s", hours, minutes, seconds), strict) == total);
    RC_ASSERT(parse_duration(fmt::format("{:02}:{:02}:{:02}", hours, minutes, seconds), strict) ==
              total);
    RC_ASSERT(std::abs(parse_duration(format_duration(total), strict) - total) <= total * 0.05);
  }));
}

TEST(Units, AnyTextGivesAValueInRangeOrARefusal) {
  EXPECT_TRUE(rc::check([] {
    const auto text = *rc::gen::resize(
        8, rc::gen::container<std::string>(rc::gen::elementOf(std::string("0199.:-%,e hmsGiB"))));
    refusal_of([&] { RC_ASSERT(parse_size(text, bare_number::accepted) >= 0); });
    refusal_of([&] { RC_ASSERT(parse_duration(text, bare_number::accepted) >= 0); });
    refusal_of([&] {
      const auto indices = parse_indices(text);
      RC_ASSERT(parse_indices(format_indices(indices)).runs == indices.runs);
    });
  }));
}

TEST(Units, SignalsGoByNameOrNumber) {
  EXPECT_EQ(parse_signal("USR1"), SIGUSR1);
  EXPECT_EQ(parse_signal("sigterm"), SIGTERM);
  EXPECT_EQ(parse_signal("2"), SIGINT);
  EXPECT_THAT(refusal_of([] { parse_signal("USR3"); }), HasSubstr("is not a signal"));
}

TEST(Indices, TakeStepsThrottlesAndLists) {
  const auto stepped = parse_indices("1-1000:2%50");
  EXPECT_THAT(stepped.runs, ElementsAre(index_run{1, 999}));
  EXPECT_EQ(stepped.step, 2);
  EXPECT_EQ(stepped.throttle, 50);
  EXPECT_EQ(format_indices(parse_indices("9,1,4-6,5-7,20-24:2")), "1,4-7,9,20,22,24");
  EXPECT_THAT(refusal_of([] { parse_indices("9-1"); }), HasSubstr("write 1-9"));
  EXPECT_THAT(refusal_of([] { parse_indices("1-9:0"); }), HasSubstr("from 1 to"));
  EXPECT_THAT(refusal_of([] { parse_indices("0,1-999999999999:2"); }), HasSubstr("100000 pieces"));
}

TEST(Words, QuotingAndSplittingAreInverses) {
  EXPECT_THAT(split_words(R"(-c 'echo $A' "x \"y\"" a\ b '')"),
              ElementsAre("-c", "echo $A", "x \"y\"", "a b", ""));
  EXPECT_THAT(refusal_of([] { split_words("it's"); }), HasSubstr("never closed"));
  EXPECT_TRUE(rc::check([](const std::vector<std::string>& words) {
    RC_ASSERT(split_words(quote_words(words)) == words);
  }));
}

TEST(Text, PrintableTextCannotDriveATerminal) {
  EXPECT_EQ(printable("é\x1b[2J\xff\n"), "é\\x1b[2J\\xff\\n");
  EXPECT_EQ(printable("abcdef", 4), "abc…");
  EXPECT_TRUE(rc::check([](const std::string& bytes) {
    const auto shown = printable(bytes);
    RC_ASSERT(is_utf8(shown) && printable(shown) == shown);
  }));
}

}  // namespace
}  // namespace faust::test
