#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace faust {

using advert_attributes = std::map<std::string, std::string>;

struct advert_entry {
  std::string path;
  /// Grows with every change, and is never used twice.
  std::int64_t version = 0;
  advert_attributes attributes;
  /// Only ever true in what a watch reports.
  bool removed = false;
};

struct advert_options {
  /// Drops the attributes, and the lifetime, that are not given. Otherwise they stay.
  bool replace = false;
  /// The entry is removed after this long, by the store's clock.
  std::optional<std::chrono::duration<double>> lifetime = std::nullopt;
};

}  // namespace faust
