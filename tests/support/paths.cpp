#include "tests/support/paths.hpp"

namespace faust::test {

std::filesystem::path source_folder() { return SOURCE_FOLDER; }
std::filesystem::path build_folder() { return BUILD_FOLDER; }

}  // namespace faust::test
