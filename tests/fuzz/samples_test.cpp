#include <gtest/gtest.h>

#include "advert/descriptor.hpp"
#include "fuzz/targets.hpp"
#include "tests/support/paths.hpp"

namespace faust::test {
namespace {

TEST(Fuzzing, NoSampleOrFindingNorAnyStartOfOneBreaksItsParser) {
  for (const auto& [name, parse] : fuzz::targets()) {
    int count = 0;
    const auto folder = source_folder() / "fuzz/samples" / name;
    for (const auto& sample : std::filesystem::directory_iterator(folder)) {
      const auto bytes = store::read_file(sample.path()).value();
      for (std::size_t size = 0; size <= bytes.size(); ++size)
        ASSERT_NO_THROW(parse(bytes.substr(0, size))) << sample.path() << " up to byte " << size;
      ++count;
    }
    EXPECT_GT(count, 0) << name;
  }
}

}  // namespace
}  // namespace faust::test
