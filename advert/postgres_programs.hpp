#pragma once

#include <filesystem>
#include <optional>

namespace faust::store {

/// Multiranges came with this version.
inline constexpr int oldest_postgres = 14;

/// The folder with `postgres` and `initdb` of the major version given, or else of the newest.
std::filesystem::path find_postgres_programs(std::optional<int> major);

}  // namespace faust::store
