#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace faust::formats {

/// Splits at blanks, honouring quotes and backslashes as a shell does. Nothing is expanded.
std::vector<std::string> split_words(std::string_view line);

/// The line that a shell, or split_words(), takes apart into these very words.
std::string quote_words(const std::vector<std::string>& words);

}  // namespace faust::formats
