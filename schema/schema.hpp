#pragma once

#include <span>
#include <string_view>

namespace faust::schema {

struct script {
  std::string_view name;
  std::string_view sql;
};

/// In order of their names, which begin with their version: `002_subject.sql`, or several such as
/// `002_01_subject.sql`. A released version never changes. An upgrade is one transaction, so
/// neither these nor the views can name a value that a later version adds to an enum, but as text.
std::span<const script> migrations();
/// Applied again, whole, after any migration. So a change to one needs a new migration.
std::span<const script> routines();

}  // namespace faust::schema
