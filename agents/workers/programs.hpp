#pragma once

#include "agents/cache/depot.hpp"

// Both block, and are for threads other than the loop's.
namespace faust::agent {

/// In a program's folder, what starts it.
inline constexpr const char* program_starter = "run";

/// Makes the folder, unless it is there. What this host has itself is linked to, and the rest is
/// fetched. Throws error.
void unpack_program(depot& files, std::int64_t listing, const std::filesystem::path& folder);

/// Outlasts any outage of the store. Returns the problem, or nothing.
std::string fetch_value(depot& files, const store::file_entry& value,
                        const std::filesystem::path& folder);

}  // namespace faust::agent
