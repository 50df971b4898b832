#include "framework/formats/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <faust/error.hpp>
#include <numeric>

namespace faust::formats {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// The length of the UTF-8 character at the front, or 0 if there is no valid one.
std::size_t character_length(std::string_view text) {
  const auto byte = [&](std::size_t n) {
    return n < text.size() ? static_cast<unsigned char>(text[n]) : 0U;
  };
  const unsigned first = byte(0);
  if (first < 0x80) return 1;
  if (first < 0xC2 || first > 0xF4) return 0;
  const std::size_t length = first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
  const unsigned lowest = first == 0xE0 ? 0xA0 : first == 0xF0 ? 0x90 : 0x80;
  const unsigned highest = first == 0xED ? 0x9F : first == 0xF4 ? 0x8F : 0xBF;
  if (byte(1) < lowest || byte(1) > highest) return 0;
  for (std::size_t n = 2; n < length; ++n) {
    if ((byte(n) & 0xC0U) != 0x80) return 0;
  }
  return length;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t n = 1; n <= b.size(); ++n) {
      const std::size_t best =
          std::min({row[n] + 1, row[n - 1] + 1, diagonal + (c == b[n - 1] ? 0 : 1)});
      diagonal = row[n];
      row[n] = best;
    }
  }
  return row.back();
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const auto first = text.find_first_not_of(blanks);
  return first == std::string_view::npos
             ? ""
             : text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;
       text.remove_prefix(end + 1)) {
    parts.push_back(text.substr(0, end));
  }
  parts.push_back(text);
  return parts;
}

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  std::string whole;
  for (const auto& part : parts) whole.append(&part == parts.data() ? "" : separator).append(part);
  return whole;
}

std::string some_of(std::vector<std::string> parts, std::string_view separator) {
  constexpr std::size_t most = 5;
  const auto count = parts.size();
  parts.resize(std::min(count, most));
  return joined(parts, separator) + (count > most ? fmt::format(" and {} more", count - most) : "");
}

bool is_digits(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), is_digit);
}

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && std::all_of(text.begin(), text.end(), [](char c) {
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  });
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const auto length = character_length(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

std::string printable(std::string_view bytes) { return printable(bytes, SIZE_MAX); }

std::string printable(std::string_view bytes, std::size_t most) {
  std::string shown;
  for (std::size_t width = 0; !bytes.empty(); ++width) {
    const auto length = character_length(bytes);
    if (width + 1 >= most && bytes.size() > length) return shown + "…";
    const auto first = static_cast<unsigned char>(bytes[0]);
    const bool control =
        first < 0x20 || first == 0x7F ||
        (first == 0xC2 && length == 2 && static_cast<unsigned char>(bytes[1]) < 0xA0);
    if (length > 0 && !control) {
      shown += bytes.substr(0, length);
      bytes.remove_prefix(length);
    } else {
      shown += first == '\n'   ? "\\n"
               : first == '\t' ? "\\t"
               : first == '\r' ? "\\r"
                               : fmt::format("\\x{:02x}", first);
      bytes.remove_prefix(1);
    }
  }
  return shown;
}

std::string in_quotes(std::string_view bytes) { return '"' + printable(bytes, 120) + '"'; }

std::size_t width_of(std::string_view text) {
  return static_cast<std::size_t>(
      std::count_if(text.begin(), text.end(), [](unsigned char c) { return (c & 0xC0U) != 0x80; }));
}

std::string spelling_hint(std::string_view wrong, const std::vector<std::string_view>& candidates) {
  constexpr std::size_t longest = 64;
  std::string_view best;
  std::size_t least = std::min<std::size_t>(wrong.size() / 2 + 1, 3);
  for (const auto candidate : candidates) {
    const auto distance = edit_distance(lower_case(wrong.substr(0, longest)),
                                        lower_case(candidate.substr(0, longest)));
    if (distance < least) {
      least = distance;
      best = candidate;
    }
  }
  return best.empty() ? "" : "; did you mean " + in_quotes(best) + "?";
}

void refuse_unknown(std::string_view kind, std::string_view written,
                    const std::vector<std::string_view>& known) {
  auto way_out = spelling_hint(written, known);
  if (way_out.empty()) {
    way_out = known.empty()
                  ? "; none belongs here"
                  : "; use one of " + printable(joined({known.begin(), known.end()}, ", "), 1000);
  }
  throw invalid_input(fmt::format("unknown {} {}{}", kind, in_quotes(written), way_out));
}

std::string plain_key(std::string_view written) {
  auto key = lower_case(trimmed(written));
  std::ranges::replace(key, '-', '_');
  return key;
}

std::string counted(long long count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace faust::formats
