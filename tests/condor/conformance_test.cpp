#include <nlohmann/json.hpp>

#include "tests/support/paths.hpp"
#include "tests/support/workbench.hpp"

namespace faust::test {
namespace {

namespace fs = std::filesystem;

fs::path cases() { return source_folder() / "tests/condor/cases"; }

std::vector<std::string> case_names() {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(cases())) {
    if (entry.is_directory()) names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

class CondorCase : public workbench, public testing::WithParamInterface<std::string> {};

TEST_P(CondorCase, GivesHTCondorsRecordedResult) {
  const auto source = cases() / GetParam();
  ok("cp -a '" + source.native() + "'/. .; rm -r expected");
  const auto wanted = nlohmann::json::parse(read("case.json"));
  const auto ran = sh("faust run " + wanted["entry"].get<std::string>());
  EXPECT_EQ(ran.code, wanted["succeeds"].get<bool>() ? 0 : 1) << ran.err;
  for (const auto& entry : fs::recursive_directory_iterator(source / "expected")) {
    if (entry.is_directory()) continue;
    const auto name = entry.path().lexically_relative(source / "expected");
    EXPECT_EQ(store::read_file(name), read(entry.path())) << name;
  }
  for (const auto& name : wanted.value("absent", std::vector<std::string>()))
    EXPECT_FALSE(fs::exists(name)) << name;
}

INSTANTIATE_TEST_SUITE_P(Recorded, CondorCase, testing::ValuesIn(case_names()),
                         [](const auto& one) {
                           auto name = one.param;
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

}  // namespace
}  // namespace faust::test
