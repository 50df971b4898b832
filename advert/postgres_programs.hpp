#pragma once

#include <filesystem>
#include <optional>

namespace faust::store {

/// Multiranges came with this version.
inline constexpr int oldest_postgres = 14;

/// The folder with `postgres` and `initdb` of the major version given, or else of the newest.
std::filesystem::path find_postgres_programs(std::optional<int> major);

/// PostgreSQL as it is installed on a host that has none: a server, and an empty cluster in place
/// of initdb, which insists on looking its user up.
struct bundled_postgres {
  static constexpr const char* program = "bin/postgres";
  static constexpr const char* cluster = "cluster";

  /// The one in this FAUST_HOME or in the tarball, if it is there and of the major version given.
  static std::optional<bundled_postgres> find(const std::filesystem::path& home,
                                              std::optional<int> major);

  std::filesystem::path folder;
};

}  // namespace faust::store
