#include "framework/formats/csv_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <faust/error.hpp>
#include <optional>
#include <set>
#include <tuple>

#include "framework/formats/placeholders.hpp"
#include "framework/formats/text.hpp"

namespace faust::formats {
namespace {

constexpr char no_separator = '\0';
constexpr std::size_t sample_size = 100;
constexpr std::size_t most_columns = 16'384;

struct record {
  std::vector<std::string> cells;
  std::size_t line = 0;
  bool unclosed_quote = false;
  bool spaced = false;  // every separator has a space after it

  [[nodiscard]] std::size_t filled() const {
    return static_cast<std::size_t>(std::count_if(
        cells.begin(), cells.end(), [](const auto& cell) { return !trimmed(cell).empty(); }));
  }
};

class scanner {
 public:
  scanner(std::string_view text, char separator) : text_(text), stops_{'\n', separator} {}

  /// From here on, the space after a separator belongs to the separator.
  void skip_spaces() { skips_spaces_ = true; }

  /// The next record that is not blank.
  std::optional<record> next() {
    while (!text_.empty()) {
      record found{{}, line_, false, true};
      for (bool more = true; more && found.cells.size() <= most_columns;) {
        found.cells.push_back(take_cell(found));
        more = !text_.empty() && text_[0] != '\n';
        skip(1);
        if (more) found.spaced = found.spaced && text_.starts_with(' ');
        if (more && text_.starts_with(' ') && (skips_spaces_ || text_.starts_with(" \""))) skip(1);
      }
      if (found.filled() > 0 || found.unclosed_quote) return found;
    }
    return std::nullopt;
  }

 private:
  void skip(std::size_t count) {
    const auto skipped = text_.substr(0, count);
    line_ += static_cast<std::size_t>(std::count(skipped.begin(), skipped.end(), '\n'));
    text_.remove_prefix(skipped.size());
  }

  std::string take_cell(record& into) {
    if (text_.starts_with('"')) {
      std::string cell;
      std::size_t at = 1;
      for (;; at += 2) {
        const auto quote = text_.find('"', at);
        into.unclosed_quote = into.unclosed_quote || quote == std::string_view::npos;
        if (quote == std::string_view::npos) break;
        cell += text_.substr(at, quote - at);
        at = quote;
        if (text_.substr(at, 2) != "\"\"") break;
        cell += '"';
      }
      const auto after = std::min(text_.find_first_not_of(' ', at + 1), text_.size());
      if (!into.unclosed_quote &&
          (after == text_.size() || stops_.find(text_[after]) != std::string::npos)) {
        skip(after);
        return cell;
      }
      // Text after the closing quote: a cell such as `"a" b` was typed by hand and means itself.
      into.unclosed_quote = into.unclosed_quote || cell.find('\n') != std::string::npos;
    }
    const auto cell = text_.substr(0, text_.find_first_of(stops_));
    text_.remove_prefix(cell.size());
    return std::string(cell);
  }

  std::string_view text_;
  std::string stops_;
  std::size_t line_ = 1;
  bool skips_spaces_ = false;
};

std::vector<std::string> names_in(const record& header) {
  std::vector<std::string> names;
  for (const auto& cell : header.cells) names.emplace_back(trimmed(cell));
  return names;
}

/// One way to read the file.
struct layout {
  char separator = no_separator;
  std::size_t rows_above_header = 0;
  std::size_t named = 0;    // how many of the wanted columns the header has
  bool consistent = false;  // the sampled rows have the header's width
  std::size_t width = 0;

  [[nodiscard]] auto merit() const {
    return std::tuple(named, consistent, width > 1, -static_cast<long>(rows_above_header), width);
  }
};

layout try_separator(std::string_view text, char separator,
                     const std::vector<std::string>& wanted) {
  scanner records(text, separator);
  std::vector<record> sample;
  std::size_t fullest = 0;
  while (sample.size() < sample_size) {
    auto next = records.next();
    if (!next) break;
    fullest = std::max(fullest, next->filled());
    sample.push_back(std::move(*next));
  }

  // A title has fewer cells than the table. The header of a table with row names lacks just one.
  const auto fit = [&](std::size_t n) {
    const auto names = names_in(sample[n]);
    const auto named = std::count_if(wanted.begin(), wanted.end(), [&](const auto& name) {
      return find_named_column(names, name);
    });
    const std::size_t filled = sample[n].filled();
    const bool full =
        filled == fullest || (filled + 1 == fullest && names[0].empty() && filled > 0);
    return std::pair(static_cast<std::size_t>(named),
                     full || (filled > 1 && filled * 2 > fullest && names.size() >= fullest));
  };
  layout found{separator};
  if (sample.empty()) return found;
  for (std::size_t n = 1; n < sample.size(); ++n) {
    if (fit(n) > fit(found.rows_above_header)) found.rows_above_header = n;
  }
  const auto header = sample.begin() + static_cast<std::ptrdiff_t>(found.rows_above_header);
  found.named = fit(found.rows_above_header).first;
  found.width = header->cells.size();
  const auto alike = std::count_if(header + 1, sample.end(),
                                   [&](const record& r) { return r.cells.size() == found.width; });
  const bool has_rows = header + 1 != sample.end() || found.rows_above_header == 0;
  found.consistent = has_rows && alike * 2 >= sample.end() - header - 1;
  return found;
}

layout find_layout(std::string_view text, const std::vector<std::string>& wanted) {
  // Excel's way of saying so.
  for (const std::string_view opening : {"sep=", "\"sep="}) {
    const auto first_line = text.substr(0, text.find('\n'));
    if (first_line.starts_with(opening) && first_line.size() == 2 * opening.size() - 3) {
      layout said =
          try_separator(text.substr(first_line.size()), first_line[opening.size()], wanted);
      ++said.rows_above_header;
      return said;
    }
  }
  layout best = try_separator(text, no_separator, wanted);
  for (const char separator : {',', ';', '\t', '|'}) {
    const layout other = try_separator(text, separator, wanted);
    if (other.width > 1 && other.merit() > best.merit()) best = other;
  }
  return best;
}

void check_row(const record& row, const record& header, std::size_t width,
               const std::string& name) {
  const auto refuse = [&](const std::string& problem) {
    throw invalid_input(fmt::format("{}:{}: {}", name, row.line, problem));
  };
  if (row.unclosed_quote)
    refuse("a quote is never closed; close it, or write a quote inside a quoted cell as \"\"");
  if (row.cells.size() > most_columns) refuse(fmt::format("more than {} columns", most_columns));
  const bool extra = std::any_of(
      row.cells.begin() + static_cast<std::ptrdiff_t>(std::min(width, row.cells.size())),
      row.cells.end(), [](const auto& cell) { return !trimmed(cell).empty(); });
  if (row.cells.size() < width || extra) {
    refuse(fmt::format("the row has {}, but the header on line {} has {}; {}",
                       counted(std::ssize(row.cells), "cell"), header.line, width,
                       extra
                           ? "put quotes round a cell that holds the separator, or name the column"
                           : "add the missing separators, or remove the row"));
  }
  for (const auto& cell : row.cells) {
    if (cell.size() > longest_argument) {
      refuse(
          fmt::format("a cell is longer than the {} bytes that an argument can hold; pass a file's "
                      "name instead",
                      longest_argument));
    }
  }
}

// With no column's name to go by, a title must look like one: set apart, or padded by a
// spreadsheet.
void check_title(const record& title, const record& header, const std::string& name) {
  const bool padded = title.cells.size() >= header.cells.size();
  if (padded || header.line > title.line + 1 || title.cells[0].starts_with("sep=")) return;
  throw invalid_input(fmt::format(
      "{}:{}: this line has {} and the next has {}, so either could be the header; use a column in "
      "the command, "
      "as in {{name}}, or remove the title, or put quotes round cells that hold the separator",
      name, title.line, counted(std::ssize(title.cells), "cell"), header.cells.size()));
}

std::vector<std::string> columns_of(const record& header, const std::string& name,
                                    const std::vector<std::string>& wanted) {
  auto columns = names_in(header);
  while (!columns.empty() && columns.back().empty()) columns.pop_back();
  std::set<std::string> seen;
  for (std::size_t n = 0; n < columns.size(); ++n) {
    if (columns[n].empty()) columns[n] = std::to_string(n + 1);
    const auto names_it = [&](const auto& each) {
      return lower_case(each) == lower_case(columns[n]);
    };
    if (!seen.insert(columns[n]).second && std::any_of(wanted.begin(), wanted.end(), names_it)) {
      throw invalid_input(fmt::format("{}:{}: two columns are named {}; rename one", name,
                                      header.line, in_quotes(columns[n])));
    }
  }
  return columns;
}

}  // namespace

table table_of_csv(std::string_view text, const std::string& name,
                   const std::vector<std::string>& wanted) {
  const layout chosen = find_layout(text, wanted);
  scanner records(text, chosen.separator);
  std::optional<record> title;
  for (std::size_t n = 0; n < chosen.rows_above_header; ++n) title = records.next();
  const auto header = records.next();
  if (!header)
    throw invalid_input(name + ": the file is empty; it needs a header and a row for each task");
  if (title && chosen.named == 0) check_title(*title, *header, name);
  if (header->spaced && header->cells.size() > 1) records.skip_spaces();

  table rows{columns_of(*header, name, wanted), {}, 0, {}};
  check_row(*header, *header, rows.columns.size(), name);
  while (const auto row = records.next()) {
    check_row(*row, *header, rows.columns.size(), name);
    if (++rows.rows > most_rows)
      throw invalid_input(
          fmt::format("{}: more than {} rows; split it over several jobs", name, most_rows));
    for (std::size_t n = 0; n < rows.columns.size(); ++n) rows.add_cell(row->cells[n]);
  }
  if (rows.rows == 0) {
    throw invalid_input(
        fmt::format("{}:{}: there are no rows below this header, so there is nothing to run", name,
                    header->line));
  }
  const auto is_number = [](const std::string& cell) {
    return cell.find_first_not_of("0123456789.,-") == std::string::npos;
  };
  if (std::all_of(rows.columns.begin(), rows.columns.end(), is_number)) {
    rows.notes.push_back(
        fmt::format("{}:{}: took these numbers as the header; if they are a task's, add a line of "
                    "names above them",
                    name, header->line));
  } else if (title && chosen.named == 0) {
    rows.notes.push_back(fmt::format(
        "{}: took line {} as the header, and what is above it as a title", name, header->line));
  }
  if (!is_utf8(text)) {
    rows.notes.push_back(name +
                         ": the file is not UTF-8, and tasks get its bytes unchanged; if accents "
                         "come out wrong, save it as CSV UTF-8");
  }
  return rows;
}

}  // namespace faust::formats
