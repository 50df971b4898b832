#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace faust::store {

/// PostgreSQL's text form of bytea, in which any bytes can travel inside JSON.
std::string to_hex(std::string_view bytes);
std::string from_hex(std::string_view hex);

/// Lists of arguments, variables and cells are stored with a NUL after each element.
std::string pack(const std::vector<std::string>& elements);
std::vector<std::string> unpack(std::string_view packed);

/// Functions' arguments and values may hold any byte, so each follows its length, in base 128.
void add_frame(std::string& frames, std::string_view content);
/// Throws error if there is no whole frame.
std::string_view take_frame(std::string_view& frames);

}  // namespace faust::store
