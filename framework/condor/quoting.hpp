#pragma once

#include <string>
#include <string_view>
#include <vector>

// HTCondor's two ways to quote: the new one is in double quotes. All throw invalid_input.
namespace faust::condor {

std::vector<std::string> parse_arguments(std::string_view text);
/// Each is NAME=VALUE.
std::vector<std::string> parse_environment(std::string_view text);
/// In the new way.
std::string quote_arguments(const std::vector<std::string>& words);

/// The pieces between any of the separators, trimmed, and none empty.
std::vector<std::string> pieces_of(std::string_view text, std::string_view separators);
/// Without the double quotes around it, if it has them.
std::string_view unquoted(std::string_view text);

}  // namespace faust::condor
