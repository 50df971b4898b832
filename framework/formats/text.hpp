#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace faust::formats {

std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string joined(const std::vector<std::string>& parts, std::string_view separator);
/// The first five joined, and then " and 7 more".
std::string some_of(std::vector<std::string> parts, std::string_view separator);

bool is_digits(std::string_view text);
/// Letters, digits and underscores, not starting with a digit.
bool is_identifier(std::string_view text);
bool is_utf8(std::string_view text);

/// Safe to show on a terminal: control characters and invalid UTF-8 become escapes.
std::string printable(std::string_view bytes);
/// The same, and cut to `most` characters with an ellipsis.
std::string printable(std::string_view bytes, std::size_t most);
/// Printable, short, and in quotes, for messages.
std::string in_quotes(std::string_view bytes);
/// How many characters valid UTF-8 has.
std::size_t width_of(std::string_view text);

/// `; did you mean "cores"?`, or nothing if no candidate is close.
std::string spelling_hint(std::string_view wrong, const std::vector<std::string_view>& candidates);
/// Says that there is no such `kind` of thing, with the nearest known one, or else all of them.
[[noreturn]] void refuse_unknown(std::string_view kind, std::string_view written,
                                 const std::vector<std::string_view>& known);
/// Keys are the same in any case, and with "-" for "_".
std::string plain_key(std::string_view written);
/// "1 task", "2 tasks".
std::string counted(long long count, std::string_view noun);

}  // namespace faust::formats
