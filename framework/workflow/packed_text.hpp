#pragma once

#include <string>
#include <string_view>

namespace faust::workflow {

bool is_gzip(std::string_view bytes);
/// All of a file or pipe, or of standard input for `-`.
std::string read_bytes(const std::string& path);
/// Unpacks gzip, and normalises the text. `name` is for messages.
std::string text_in(std::string bytes, const std::string& name);

}  // namespace faust::workflow
