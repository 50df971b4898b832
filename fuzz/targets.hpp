#pragma once

#include <map>
#include <string>
#include <string_view>

namespace faust::fuzz {

/// Gives any bytes to a parser. Throws only if it fails in another way than by refusing them, or if
/// what it accepts does not survive being written and read again.
using target = void (*)(std::string_view input);

/// By the names of their folders in samples/.
const std::map<std::string, target>& targets();

}  // namespace faust::fuzz
