#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace faust {

/// Writing includes reading.
enum class file_access { none, read, write };

/// A replicated file, or a folder.
struct file_info {
  std::string path;
  bool is_folder = false;
  std::int64_t size = 0;
  std::string owner;
  std::chrono::system_clock::time_point modified;

  int replicas = 0;  ///< The copies that were asked for.
  int copies = 0;    ///< The fewest that any of its chunks has on hosts that are up.
  std::int64_t chunks = 0;
  std::vector<std::string> hosts;  ///< Those that keep any of its chunks.
  std::string problem;             ///< For its writer: why a host did not take a copy.

  std::map<std::string, file_access> access;  ///< A folder's own list, in which "*" is any user.
  std::optional<std::int64_t> quota;
  std::int64_t used = 0;  ///< Of that quota.
};

}  // namespace faust
