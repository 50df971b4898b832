#pragma once

#include <span>
#include <string_view>

namespace faust::schema {

struct script {
  std::string_view name;
  std::string_view sql;
};

/// In order. A store's version is the number of these that it has had.
std::span<const script> migrations();
/// Applied again, whole, after any migration. So a change to one needs a new migration.
std::span<const script> routines();

}  // namespace faust::schema
