#include <fmt/core.h>
#include <rapidcheck.h>

#include <cmath>
#include <complex>
#include <deque>
#include <list>
#include <nlohmann/json.hpp>
#include <set>
#include <unordered_map>

#include "advert/bytes.hpp"
#include "framework/function/cell.hpp"
#include "tests/function/functions.hpp"
#include "tests/support/paths.hpp"

namespace faust::test {
namespace {

enum class colour : char { red = 'r', blue = 'b' };

struct branch {
  std::string label;
  colour shade = colour::red;
  std::vector<branch> twigs;
  FAUST_FIELDS(label, shade, twigs);
  bool operator==(const branch&) const = default;
};

template <class T>
void expect_round_trip(const T& value) {
  EXPECT_TRUE(from_bytes<T>(to_bytes(value)) == value) << typeid(T).name();
}

TEST(Values, StandardTypesAndStructsComeBackAsTheyWent) {
  using std::optional;
  expect_round_trip(branch{std::string("a\0\xff", 3), colour::blue, {{"b", colour::red, {{}}}}});
  expect_round_trip(std::tuple(INT64_MIN, UINT64_MAX, 'x', true, 1.5F, std::chrono::hours(3)));
  expect_round_trip(std::deque{std::list{std::set{1, 2}, {}}, {}});
  expect_round_trip(
      std::unordered_map<int, std::multimap<int, bool>>{{1, {{2, true}, {2, false}}}});
  expect_round_trip(std::array{std::complex(1.0, -2.0), std::complex(0.0, 1e300)});
  expect_round_trip(std::vector<std::variant<std::monostate, int, std::string>>{{}, 4, "five"});
  expect_round_trip(std::vector<optional<optional<int>>>{std::nullopt, optional<int>(), 1});
  expect_round_trip(
      std::pair(std::vector<bool>{true, false}, std::vector<std::byte>(3, std::byte{0xc1})));
  EXPECT_TRUE(std::signbit(from_bytes<double>(to_bytes(-0.0))));
  EXPECT_TRUE(std::isnan(from_bytes<float>(to_bytes(NAN))));
}

TEST(Values, AreMessagePackToOtherReaders) {
  const std::map<std::string, branch> value{{"key", {"top", colour::blue, {}}}};
  EXPECT_EQ(nlohmann::json::from_msgpack(to_bytes(value)).dump(), R"({"key":["top",98,[]]})");
}

TEST(Values, AWrongTypeIsNamed) {
  EXPECT_THAT(refusal_of([] { from_bytes<std::string>(to_bytes(7)); }),
              HasSubstr("the integer 7 where its type has a string"));
  EXPECT_THAT(refusal_of([] { from_bytes<short>(to_bytes(70000)); }), HasSubstr("to 32767"));
  EXPECT_THAT(refusal_of([] { from_bytes<unsigned>(to_bytes(-1)); }), HasSubstr("from 0"));
  EXPECT_THAT(refusal_of([] { from_bytes<branch>(to_bytes(std::pair(1, 2))); }),
              HasSubstr("3 fields"));
  EXPECT_THAT(refusal_of([] { from_bytes<std::vector<int>>("\xdd\xff\xff\xff\xff"); }),
              HasSubstr("not MessagePack"));
}

TEST(Values, AnyBytesAreReadOrRefused) {
  EXPECT_TRUE(rc::check([](const std::vector<std::string>& parts, const std::string& noise) {
    RC_ASSERT(from_bytes<std::vector<std::string>>(to_bytes(parts)) == parts);
    std::string frames;
    for (const auto& part : parts)
      store::add_frame(frames, part + std::string(part.size() * 9, 'x'));
    std::string_view rest = frames;
    for (const auto& part : parts) RC_ASSERT(store::take_frame(rest).starts_with(part));
    RC_ASSERT(rest.empty());
    refusal_of([&] { from_bytes<branch>(noise); });
    refusal_of<error>([&] { function::meaning_of("\xc1l" + noise); });
  }));
}

TEST(Values, ArraysOfAnySizeJoin) {
  function::array_builder all;
  for (const std::size_t size : {0, 15, 16, 70000})
    all.add_elements_of(to_bytes(std::vector(size, 1)));
  EXPECT_EQ(from_bytes<std::vector<int>>(std::move(all).finish()).size(), 70031);
}

using Compiling = workbench;

TEST_F(Compiling, WhatCannotTravelIsRefusedWithTheWayOut) {
  write("wrong.cpp", R"(#include <faust/faust.hpp>
      struct plain { int x; };
      plain make(); void change(int& x); void point(int* x); long square(long x);
      FAUST_FUNCTION(make); FAUST_FUNCTION(change); FAUST_FUNCTION(point);
      void use(faust::service& s, int n) {
        s.async(square, "three"); s.async(square, 1, 2); s.async([n] { return n; });
        s.async(square, faust::future<double>());
      })");
  EXPECT_THAT(
      sh(fmt::format(
             "c++ -std=c++20 -fsyntax-only -I{0}/framework/include -I{0}/advert/include wrong.cpp",
             source_folder().string()))
          .err,
      AllOf(HasSubstr("result cannot travel"), HasSubstr("cannot change its arguments"),
            HasSubstr("in place of pointers"), HasSubstr("does not convert"),
            HasSubstr("another number of arguments"), HasSubstr("captures cannot travel"),
            HasSubstr("the very type")));
}

}  // namespace
}  // namespace faust::test
