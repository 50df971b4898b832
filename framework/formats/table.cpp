#include "framework/formats/table.hpp"

#include <fmt/core.h>

#include <faust/error.hpp>

#include "framework/formats/text.hpp"
#include "framework/formats/text_file.hpp"

namespace faust::formats {

table table_of_lines(std::string_view text, const std::string& name) {
  table lines{{"line"}, {}, 0, {}};
  for (std::size_t number = 1; !text.empty(); ++number) {
    const auto line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    if (trimmed(line).empty()) continue;
    if (line.size() > longest_argument) {
      throw invalid_input(
          fmt::format("{}:{}: the line is longer than the {} bytes that an argument can hold; pass "
                      "a file's name instead",
                      name, number, longest_argument));
    }
    if (++lines.rows > most_rows)
      throw invalid_input(
          fmt::format("{}: more than {} lines; split it over several jobs", name, most_rows));
    lines.add_cell(line);
  }
  if (lines.rows == 0)
    throw invalid_input(name + ": the file has no lines, so there is nothing to run");
  return lines;
}

table table_of_values(const std::vector<std::string>& values) {
  std::vector<std::vector<std::string_view>> lists(1);
  for (const auto& value : values) {
    if (value == ":::") {
      lists.emplace_back();
    } else if (value == ":::+" || value.starts_with("::::")) {
      throw invalid_input(in_quotes(value) +
                          " is GNU parallel's; for values that go together, or are in a file, use "
                          "--csv or --each-line");
    } else {
      lists.back().emplace_back(value);
    }
  }
  table product{{}, {}, 1, {}};
  for (const auto& list : lists) {
    if (list.empty()) throw invalid_input("::: has no values after it; write ::: a b c");
    product.columns.push_back(lists.size() == 1 ? "value"
                                                : std::to_string(product.columns.size() + 1));
    product.rows *= list.size();
    if (product.rows > most_rows) {
      throw invalid_input(fmt::format(
          "the ::: lists make more than {} combinations; split them over several jobs", most_rows));
    }
  }
  for (std::size_t row = 0; row < product.rows; ++row) {
    std::size_t repeat = product.rows;
    for (const auto& list : lists) {
      repeat /= list.size();
      product.add_cell(list[row / repeat % list.size()]);
    }
    if (product.cells.size() > largest_text_file) {
      throw invalid_input(
          fmt::format("the ::: combinations take more than {} MiB; split them over several jobs",
                      largest_text_file >> 20U));
    }
  }
  return product;
}

}  // namespace faust::formats
