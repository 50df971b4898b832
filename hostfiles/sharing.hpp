#pragma once

#include <span>
#include <string>
#include <string_view>

// On what terms a host's owner lets it be used. These are attributes of a host in a host file, and
// with `-` for `_` options of `faust up`.
namespace faust::hostfiles {

struct sharing_key {
  const char* name;
  const char* placeholder;
  const char* help;
};

std::span<const sharing_key> sharing_keys();
bool is_sharing_key(std::string_view name);
/// On one line. Throws invalid_input.
std::string checked_sharing(std::string_view name, std::string_view value);

}  // namespace faust::hostfiles
