#include "framework/formats/placeholders.hpp"

#include <rapidcheck.h>

#include "advert/descriptor.hpp"
#include "advert/process.hpp"
#include "tests/support/expectations.hpp"

namespace faust::test {
namespace {

using namespace formats;

const std::vector<std::string> columns{"Learning Rate", "name"};
const std::vector<std::string> one_column{"value"};

std::string output_of(const char* shell, const std::string& code, const std::string& value) {
  const bindings values{7, one_column, {value}};
  const auto command = expand_command({shell, "-c", code}, false, &values);
  auto [output, output_end] = store::descriptor::pipe();
  store::run_to_end({command.arguments, command.variables, output_end.get(), -1, std::nullopt});
  output_end.close();
  return output.read_to_end();
}

TEST(Placeholders, AreReplacedOnceInsideAnArgument) {
  const bindings values{7, columns, {"0.1", "{}"}};
  EXPECT_EQ(expand("run-{}-{learning_rate}-{name}.txt", values), "run-7-0.1-{}.txt");
  EXPECT_EQ(expand("{{name}} {{}} ${name} {other} {print $1} {", values),
            "{name} {} ${name} {other} {print $1} {");
  EXPECT_EQ(expand(R"({"a": {name}})", values), R"({"a": {}})");
}

TEST(Placeholders, AValueIsNeverExpandedInItsTurn) {
  EXPECT_TRUE(rc::check([] {
    const auto text = *rc::gen::container<std::string>(rc::gen::elementOf(std::string("{}{}$a/")));
    RC_ASSERT(expand("a{}b{value}", {7, one_column, {text}}) == "a" + text + "b" + text);
  }));
}

TEST(Placeholders, ValuesStayTextWhereverTheyStandInShellCode) {
  const std::vector<std::string> places{R"(printf '<%s>' {})",
                                        R"(printf '<%s>' "{}")",
                                        R"(printf '<%s>' '{}')",
                                        R"sh(printf '<%s>' "$(printf %s {})")sh",
                                        R"(printf '<%s>' "`printf %s {}`")",
                                        "# it's a comment\nprintf '<%s>' {}",
                                        "x=$((1 << 2)); (printf '<%s>' {})",
                                        "/usr/bin/tr -d '\\n' <<END\n<{}>\nEND"};
  for (const std::string value : {"a  b", "$(echo run)", "`echo run`", "'; echo run; '",
                                  "\"; echo run; \"", "-n", "*", "a\\", "", "12"}) {
    for (const auto& code : places) {
      for (const char* shell : {"/bin/sh", "/bin/bash"})
        EXPECT_EQ(output_of(shell, code, value), "<" + value + ">") << code;
    }
  }
}

TEST(Placeholders, OnlyWholeNumbersEnterArithmetic) {
  EXPECT_EQ(output_of("/bin/bash", "echo $(( {} * 2 ))", "-21"), "-42\n");
  EXPECT_THAT(refusal_of([] { output_of("/bin/bash", "echo $(( {} ))", "a[$(echo run)]"); }),
              HasSubstr("not a whole number"));
}

TEST(Placeholders, NumbersAreDecimalAndSubscriptsNeverRun) {
  EXPECT_EQ(output_of("/bin/bash", "echo $(( {} + 1 )) {}", "010"), "11 010\n");
  for (const char* code : {"[[ {} -gt 1 ]]", "let n={}", "n={}; echo $((n + 1))", "test -v {}"}) {
    EXPECT_THAT(refusal_of([&] { output_of("/bin/bash", code, "a[$(echo run)]"); }),
                HasSubstr("as code"))
        << code;
  }
}

TEST(Placeholders, CodeThatIsOnlyAPlaceholderRunsTheValue) {
  EXPECT_EQ(output_of("/bin/sh", "{}", "echo a; echo b"), "a\nb\n");
}

}  // namespace
}  // namespace faust::test
