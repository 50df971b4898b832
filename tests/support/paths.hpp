#pragma once

#include <filesystem>

namespace faust::test {

std::filesystem::path source_folder();
std::filesystem::path build_folder();

}  // namespace faust::test
