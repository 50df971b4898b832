#include "advert/migration.hpp"
#include "framework/formats/text.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/workbench.hpp"

namespace faust::test {
namespace {

using OldStores = embedded_workbench;

TEST_F(OldStores, EachVersionsOpensWholeAndGoesOn) {
  for (int version = 1; version <= store::migration::latest_version(); ++version) {
    const auto sample = source_folder() / "tests/stores" / ("version-" + std::to_string(version));
    ok("faust restore --replace '" + sample.string() + ".gz'");
    const auto expected = read(sample.string() + ".txt");
    ASSERT_THAT(expected, HasSubstr("$ "));
    std::string transcript;
    for (const auto line : formats::split(expected, '\n')) {
      if (line.starts_with("$ "))
        transcript.append(line).append("\n" + ok(std::string(line.substr(2))) + "\n");
    }
    EXPECT_EQ(transcript, expected) << "version " << version;
  }
}

}  // namespace
}  // namespace faust::test
