#include <fmt/core.h>
#include <pthread.h>

#include "framework/classad/classad.hpp"
#include "framework/classad/limits.hpp"
#include "tests/support/expectations.hpp"

namespace faust::test {
namespace {

using namespace classad;
using table = std::vector<std::pair<std::string, std::string>>;

/// The value, with the reason for an error; or what is wrong with the text.
std::string outcome(const std::string& text, const std::string& my = "") {
  try {
    const auto result = evaluate(expression::parse(text), ad::parse(my), {});
    return result.text() + (result.reason().empty() ? "" : ": ") + std::string(result.reason());
  } catch (const syntax_error& problem) {
    return problem.what();
  }
}

std::string repeated(const std::string& piece, int count) {
  std::string text;
  for (; count > 0; --count) text += piece;
  return text;
}

/// a0 is `first`, and each later attribute is `next`, in which {0} is the one before.
std::string series(const std::string& first, const std::string& next, int last) {
  std::string text = "a0 = " + first;
  for (int n = 1; n <= last; ++n)
    text +=
        fmt::format("\na{} = {}", n, fmt::format(fmt::runtime(next), fmt::format("a{}", n - 1)));
  return text;
}

TEST(ClassAds, FollowTheManualWhereHTCondorsLibraryDoesNot) {
  for (const auto& [text, expected] :
       table{{"{pow(-2, 3), pow(3, 39), quantize(-4, 2)}", "{-8, 4052555153018976267, -4}"},
             {R"({stringListAvg("1,2"), stringListMax("-1,-2")})", "{1.5, -1}"},
             {R"(int("9007199254740993"))", "9007199254740993"},
             {"int(1e30)", "error: 1e+30 does not fit a 64-bit integer"},
             {"-8 >>> 0", "-8"},
             {"undefined ?: !true", "false"},
             {R"(replaceAll("b*", "abc", "-"))", R"("-a--c-")"},
             {R"(relTime("1d 2h 3m 4s") == relTime("1+02:03:04"))", "true"},
             {R"(formatTime(absTime(86400, 3600), "%F %H %z"))", R"("1970-01-02 01 +0100")"},
             {"{[x = 2; y = .x].y, [x = 2; y = root.x].y, unparse(MY.x)}", R"({1, 1, "1"})"}})
    EXPECT_EQ(outcome(text, "x = 1"), expected) << text;
}

TEST(ClassAds, ErrorsGiveThePlaceTheCauseAndTheWayOut) {
  for (const auto& [text, expected] :
       table{{"a = 1",
              R"(column 3: expected an operator or the end, but found "="; compare with ==)"},
             {"a and b", "write && for and"},
             {"(1 + 2", R"-(column 7: expected an operator or the ")" for the "(" at column 1)-"},
             {"\"é\" +\n 2GB", R"(line 2, column 2: "2GB" is not a number)"},
             {"\"é\" + \"x", "column 7: this quote is never closed"},
             {"9223372036854775808", "does not fit 64 bits; add .0"},
             {"regxp(1)", R"(error: unknown function "regxp"; did you mean "regexp"?)"},
             {"substr(1)", "error: substr(): takes 2 to 3 arguments, not 1"},
             {R"(1 + (2 > "a"))", "error: > does not apply to an integer and a string"},
             {R"(regexp("(", ""))", "missing closing parenthesis"}})
    EXPECT_THAT(outcome(text), HasSubstr(expected)) << text;
}

TEST(ClassAds, ExpressionsAndAdsCanBeTakenApart) {
  const auto needs = expression::parse(
      R"(((TARGET.Cpus>=my.Need) && (Gpu.Ram > need || !MY["Big"])) && size(Site) is 2)");
  std::vector<std::string> clauses;
  for (const auto& each : needs.clauses()) clauses.push_back(each.text());
  EXPECT_THAT(clauses, ElementsAre("(TARGET.Cpus >= my.Need)", R"((Gpu.Ram > need || !MY["Big"]))",
                                   "size(Site) =?= 2"));
  EXPECT_EQ(expression::parse("a && b || c").clauses().size(), 1);
  EXPECT_THAT(needs.references(), ElementsAre("Cpus", "Need", "Gpu", "Big", "Site"));
  EXPECT_FALSE(needs.varies());
  EXPECT_FALSE(expression::parse("formatTime(5)").varies());
  for (const char* text : {"1 + time()", "[a = random(5)]", "MY.currenttime", "formatTime()"})
    EXPECT_TRUE(expression::parse(text).varies()) << text;

  auto job = ad::parse("# long form\nb = \"x\\\"y\\z\"\n\nDir = \"C:\\\"\nl = {1,\n 2}; B2 = b");
  job.set("DIR", expression::list({expression::literal(2.0), *job.find("dir")}));
  job.set("odd name", expression::literal("\xff"));
  EXPECT_EQ(job.text(),
            R"([b = "x\"y\\z"; B2 = b; Dir = {2.0, "C:\\"}; l = {1, 2}; 'odd name' = "\377"])");
  EXPECT_EQ(ad::parse(job.text()).text(), job.text());
  EXPECT_EQ(job.find("c"), nullptr);
}

void check_nesting() {
  for (const auto& [opener, closer] : table{{"(", ")"},
                                            {"{", "}"},
                                            {"[a=", "]"},
                                            {"int(", ")"},
                                            {"!", ""},
                                            {"", ".a"},
                                            {"x[", "]"},
                                            {"1?", ":1"}}) {
    const auto deepest =
        repeated(opener, limits::nesting) + "x" + repeated(closer, limits::nesting);
    EXPECT_THAT(outcome(deepest), Not(HasSubstr("deep"))) << opener;
    EXPECT_THAT(outcome(repeated(opener, 50'000) + "x" + repeated(closer, 50'000)),
                HasSubstr("nested more than 500 deep"));
  }
  EXPECT_EQ(outcome(repeated("x == 1 || ", 10'000) + "true"), "true");
  EXPECT_EQ(outcome(repeated("false ? 1 : ", 10'000) + "2"), "2");
  EXPECT_THAT(outcome(repeated("1+", 600'000) + "1"), HasSubstr("longer than 1 MiB"));
}

void check_evaluation() {
  for (const std::string self :
       {"a + 1", R"(eval("a"))", "isError(a)", "sum({a})", R"(regexpMember("x", {a}))"})
    EXPECT_EQ(outcome("a", "a = " + self), "error: circular reference: a -> a") << self;
  EXPECT_THAT(outcome("a", "a = {a}"), HasSubstr("contains itself"));
  EXPECT_EQ(outcome("a490", series("0", "{0} + 1", 490)), "490");
  EXPECT_THAT(outcome("a600", series("0", "{0} + 1", 600)), HasSubstr("1024 levels deep"));
  const auto deep_ad = repeated("[a=", 490) + "1" + repeated("]", 490);
  EXPECT_EQ(outcome("a980", series("size(string(" + deep_ad + "))", "{0}", 980)), "3921");
  EXPECT_THAT(outcome("a60", series("1", "{0} + {0}", 60)), HasSubstr("1000000 steps"));
  EXPECT_THAT(outcome("a60", series("1", "{{{0}, {0}}}", 60)), HasSubstr("1000000 steps"));

  const auto big = "s = \"" + repeated("a ", 300'000) + "\"";
  EXPECT_THAT(outcome("strcat(s, s)", big), HasSubstr("longer than 1 MiB"));
  EXPECT_THAT(outcome("split(s)", big), HasSubstr("100000 elements"));
  EXPECT_EQ(outcome(R"(regexp("^[a ]*$", s))", big), "true");
  for (const std::string runaway : {"^(a+ ?| )+!?$b", "[a ]*[a ]*[bc]", "^(a| )*$"})
    EXPECT_THAT(outcome("regexp(\"" + runaway + "\", s)", big), HasSubstr("limit")) << runaway;
}

TEST(ClassAds, LimitsHoldOnASmallStack) {
#ifdef NDEBUG
  constexpr std::size_t stack_kib = 256;
#else
  constexpr std::size_t stack_kib = 2048;
#endif
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_kib * 1024);
  const auto checks = [](void* nothing) {
    check_nesting();
    check_evaluation();
    return nothing;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, checks, nullptr), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

}  // namespace
}  // namespace faust::test
