#pragma once

#include <filesystem>

namespace faust::agent {

/// A faust-agent below this home, with its own libraries, since nodes may have none of the head's.
/// If no such bundle can be made, it is this very program.
std::filesystem::path program_for_nodes(const std::filesystem::path& home);

}  // namespace faust::agent
