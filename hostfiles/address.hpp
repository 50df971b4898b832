#pragma once

#include <string>
#include <string_view>

#include "hostfiles/description.hpp"

namespace faust::hostfiles {

inline constexpr std::size_t longest_name = 64;

/// `[user@]host[:port]` or a URL. No refusal repeats what might be a password.
address parse_address(std::string_view text);
/// A valid host name.
std::string name_of_machine(const address& where);

bool is_name(std::string_view name);
/// The rule for hosts holds for the names of other things too, such as a "directory".
void check_name(std::string_view name, std::string_view of_what);

}  // namespace faust::hostfiles
