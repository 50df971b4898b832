#include "framework/formats/csv_writer.hpp"

#include <charconv>
#include <string_view>

#include "framework/formats/text.hpp"

namespace faust::formats {
namespace {

using namespace std::string_view_literals;

bool is_signed_number(std::string_view text) {
  if (text.size() < 2 || (text[0] != '-' && text[0] != '+')) return false;
  text.remove_prefix(1);
  double value = 0;
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), value);
  return problem == std::errc() && end == text.end() &&
         (is_digits(text.substr(0, 1)) || text[0] == '.');
}

bool could_run(std::string_view cell) {
  if (cell.starts_with('\t') || cell.starts_with('\r')) return true;
  // Spreadsheets pass over blanks and NULs in front.
  const auto start = cell.substr(std::min(cell.size(), cell.find_first_not_of(" \t\r\n\0"sv)));
  for (const std::string_view sign : {"=", "+", "-", "@", "＝", "＋", "－", "＠"}) {
    if (start.starts_with(sign)) return !is_signed_number(trimmed(start));
  }
  return false;
}

}  // namespace

std::string csv_line(const std::vector<std::string>& cells) {
  std::string line;
  for (const auto& cell : cells) {
    // Semicolons and tabs separate cells in some countries' spreadsheets.
    const bool quoted = cell.find_first_of(",;\t\"\r\n") != std::string::npos;
    if (&cell != cells.data()) line += ',';
    if (quoted) line += '"';
    if (could_run(cell)) line += '\'';
    for (const char c : cell) line.append(c == '"' ? 2 : 1, c);
    if (quoted) line += '"';
  }
  return line + '\n';
}

}  // namespace faust::formats
