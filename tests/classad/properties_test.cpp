#include <fmt/core.h>
#include <rapidcheck.h>

#include <bit>
#include <cmath>

#include "framework/classad/functions.hpp"
#include "tests/support/expectations.hpp"

namespace faust::test {
namespace {

using namespace classad;

std::size_t below(std::size_t end) {
  return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, end));
}

template <class Choices = std::vector<std::string>>
auto one_of(const Choices& all) {
  return all[below(all.size())];
}

std::string any_text(int depth) {
  const auto inner = [&] { return any_text(depth - 1); };
  switch (depth == 0 ? 0 : below(8)) {
    case 0:
      return one_of({"0", "-1", "7", "2.5", "1e300", "9223372036854775807", "-9223372036854775808",
                     "true", "undefined", "error", "a", "TARGET.b", "'is'", "MY", R"("")",
                     R"("a, \377\n")", R"("1,2")", "relTime(5)", "absTime(0, 0)"});
    case 1:
    case 2:
      return fmt::format("{} {} {}", inner(), operator_table.at(below(22)).symbol, inner());
    case 3:
      return one_of({"-", "- ", "!", "~", "+"}) + inner();
    case 4:
      return fmt::format("{} ? {} : {}", inner(), below(4) == 0 ? "" : inner(), inner());
    case 5:
      return fmt::format(fmt::runtime(one_of({"({})", "{{{}, 1}}", "[a = {}]", "{} .a", "a[{}]"})),
                         inner());
    default: {
      const auto family =
          one_of(std::array{type_functions(), number_functions(), string_functions(),
                            string_list_functions(), list_functions(), pattern_functions(),
                            time_functions(), expression_functions(), job_functions()});
      std::string arguments = inner();
      for (auto more = below(3); more > 0; --more) arguments += ", " + inner();
      return fmt::format("{}({})", one_of(family).name, arguments);
    }
  }
}

value value_of(const expression& what) {
  static const auto my = ad::parse("[a = {1, b}]");
  static const auto target = ad::parse("[b = 2]");
  return evaluate(what, my, target);
}

void check_round_trip(const expression& first) {
  const auto second = expression::parse(first.text());
  RC_ASSERT(second.text() == first.text());
  const auto result = value_of(first).text();
  RC_ASSERT(first.varies() || value_of(second).text() == result);
}

TEST(ClassAdProperties, TextParsesBackAndDamageIsRefusedOrEvaluated) {
  EXPECT_TRUE(rc::check([] {
    for (int round = 0; round < 5; ++round) {
      auto text = any_text(3);
      check_round_trip(expression::parse(text));
      text.replace(below(text.size()), below(3), below(3), *rc::gen::arbitrary<char>());
      std::optional<expression> damaged;
      refusal_of([&] { damaged = expression::parse(text); });
      if (damaged) check_round_trip(*damaged);
      refusal_of([&] { ad::parse("a = " + text); });
    }
    const auto reread = [](auto constant) {
      return value_of(expression::parse(expression::literal(constant).text()));
    };
    const auto whole = *rc::gen::resize(100, rc::gen::arbitrary<std::int64_t>());
    RC_ASSERT(reread(whole).whole() == whole);
    const auto real = std::bit_cast<double>(whole);
    RC_ASSERT(std::isnan(real) || reread(real).fractional() == real);
    const auto bytes = *rc::gen::container<std::string>(rc::gen::nonZero<char>());
    RC_ASSERT(reread(bytes).bytes() == bytes);
  }));
}

}  // namespace
}  // namespace faust::test
