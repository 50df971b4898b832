#include <fstream>
#include <sstream>

#include "cli/value_json.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/workbench.hpp"

namespace faust::test {
namespace {

using namespace classad;

std::vector<nlohmann::json> classad_cases(const std::string& file) {
  std::ifstream lines(source_folder() / "tests/classad" / file);
  std::vector<nlohmann::json> cases;
  for (std::string line; std::getline(lines, line);) cases.push_back(nlohmann::json::parse(line));
  return cases;
}

/// As text, because JSON values compare 1 and 1.0 equal.
std::string answer_in(const nlohmann::json& object) {
  return object.at("type").dump() + " " + object.at("value").dump();
}

std::string answer_to(const nlohmann::json& given) {
  try {
    const auto what = expression::parse(given.at("expr").get<std::string>());
    const auto result = evaluate(what, ad::parse(given.at("my").get<std::string>()),
                                 ad::parse(given.at("target").get<std::string>()));
    return answer_in(nlohmann::json::parse(cli::value_json(result).dump()));
  } catch (const syntax_error&) {
    return R"("syntax_error" null)";
  }
}

TEST(ClassAdCases, GiveHTCondorsAnswers) {
  EXPECT_EQ(classad_cases("classads.jsonl").size(), 442);
  for (const char* file : {"classads.jsonl", "corners.jsonl"}) {
    const auto cases = classad_cases(file);
    EXPECT_FALSE(cases.empty()) << file;
    for (const auto& each : cases) EXPECT_EQ(answer_to(each), answer_in(each)) << each;
  }
}

using Eval = embedded_workbench;

TEST_F(Eval, AnswersWithoutAStoreAndSaysWhatIsWrong) {
  const auto cases = classad_cases("classads.jsonl");
  std::string arguments;
  std::string expected;
  for (std::size_t n = 0; n < cases.size(); n += 9) {
    for (const char* field : {"my", "target", "expr"})
      arguments += cases[n].at(field).get<std::string>() + '\0';
    expected += answer_in(cases[n]) + "\n";
  }
  write("arguments", arguments);
  std::istringstream lines(sh(R"(
      while read -rd '' my && read -rd '' target && read -rd '' expr; do
        faust eval --json --my "$my" --target "$target" -- "$expr" || test $? = 2
      done <arguments)")
                               .out);
  std::string answers;
  for (std::string line; std::getline(lines, line);)
    answers += answer_in(nlohmann::json::parse(line)) + "\n";
  EXPECT_EQ(answers, expected);

  write("job.ad", "\xEF\xBB\xBF# a job\r\n\r\nNeed = 2\r\nFits = Cpus >= Need\r\n");
  EXPECT_EQ(ok("faust eval --my @job.ad --target 'Cpus = 4' -- '{Fits, 0.1}'"), "{true, 0.1}");
  EXPECT_EQ(ok(R"(faust eval --json -- '"\377"')"), R"({"type":"string","value":"�"})");

  const auto circle = sh("faust eval --my '[a = b; b = a]' -- a");
  EXPECT_EQ(circle.code, 0);
  EXPECT_EQ(circle.out + circle.err, "error\nfaust: circular reference: a -> b -> a\n");

  write("bad.ad", "a = 1\nb 2\n");
  const auto refused = sh("faust eval --json --target @bad.ad -- 1");
  EXPECT_EQ(refused.code, 2);
  EXPECT_EQ(refused.out, "{\"type\":\"syntax_error\",\"value\":null}\n");
  EXPECT_THAT(refused.err, HasSubstr("bad.ad: line 2, column 3: expected \"=\""));
  EXPECT_EQ(sh("faust eval --my @missing.ad -- 1").code, 2);
  EXPECT_THAT(sh(": >none.ad; faust eval --my @none.ad -- 1").err, HasSubstr("none.ad is empty"));
  EXPECT_EQ(sh("faust eval").code, 2);
  EXPECT_FALSE(std::filesystem::exists(folder() / "home"));
}

}  // namespace
}  // namespace faust::test
