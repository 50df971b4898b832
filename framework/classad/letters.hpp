#pragma once

#include <algorithm>
#include <string_view>

// ASCII only, so that no value depends on the locale.
namespace faust::classad {

inline constexpr std::string_view blanks = " \t\n\v\f\r";

constexpr bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }
constexpr char upper(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 32) : c; }
constexpr bool is_letter(char c) { return lower(c) != upper(c); }

/// Negative, zero or positive.
constexpr int compare_folded(std::string_view left, std::string_view right) {
  for (std::size_t at = 0; at < std::min(left.size(), right.size()); ++at) {
    const int difference =
        static_cast<unsigned char>(lower(left[at])) - static_cast<unsigned char>(lower(right[at]));
    if (difference != 0) return difference;
  }
  if (left.size() == right.size()) return 0;
  return left.size() < right.size() ? -1 : 1;
}

constexpr bool same_folded(std::string_view left, std::string_view right) {
  return left.size() == right.size() && compare_folded(left, right) == 0;
}

struct folded_order {
  constexpr bool operator()(std::string_view left, std::string_view right) const {
    return compare_folded(left, right) < 0;
  }
};

}  // namespace faust::classad
