#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace faust::formats {

/// Linux passes no longer argument to a program.
inline constexpr std::size_t longest_argument = 131'000;
inline constexpr std::size_t most_rows = 20'000'000;

/// Parameters: a row for each task.
struct table {
  std::vector<std::string> columns;
  std::string cells;  // row after row, each cell ended by NUL
  std::size_t rows = 0;
  std::vector<std::string> notes;  // what the reader passed over, or was unsure of

  void add_cell(std::string_view cell) { cells.append(cell).push_back('\0'); }
};

/// One column, `line`, with the lines that are not blank. `text` is normalised.
table table_of_lines(std::string_view text, const std::string& name);

/// `a b ::: x y` gives every combination, the last list changing fastest. One list's column is
/// `value`; several are numbered from 1.
table table_of_values(const std::vector<std::string>& values);

}  // namespace faust::formats
