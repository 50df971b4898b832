#pragma once

#include <filesystem>
#include <vector>

namespace faust::deploy {

/// An empty file that comes last in every archive, and so shows that all the rest arrived.
inline constexpr const char* last_member = "complete";

/// The files here whose change calls for a new bundle.
using bundle_inputs = std::vector<std::filesystem::path>;

/// These fill an empty folder with what a bundle holds.
bundle_inputs gather_agent(const std::filesystem::path& program,
                           const std::filesystem::path& folder);
bundle_inputs gather_store(const std::filesystem::path& program,
                           const std::filesystem::path& folder);

/// Whether this is the `faust-agent` of a bundle that was unpacked.
bool is_unpacked_agent(const std::filesystem::path& program);

}  // namespace faust::deploy
