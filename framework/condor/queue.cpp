#include "framework/condor/queue.hpp"

#include <fmt/core.h>
#include <glob.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "framework/condor/macros.hpp"
#include "framework/condor/quoting.hpp"
#include "framework/condor/settings.hpp"
#include "framework/formats/shell_words.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/text_file.hpp"

namespace faust::condor {
namespace {

using formats::in_quotes;
using formats::trimmed;
using words = std::vector<std::string>;
constexpr auto npos = std::string_view::npos;
constexpr std::string_view between_items = ", \t\n";

std::string without_comments(const std::string& block) {
  auto lines = pieces_of(block, "\n");
  std::erase_if(lines, [](const auto& line) { return line.starts_with('#'); });
  return formats::joined(lines, "\n");
}

// A folder's name ends in a slash.
words matches_of(const std::string& pattern, const std::string& folder) {
  std::string above;
  for (const char c : pattern.starts_with('/') ? "" : path_in(folder, "x")) {
    above.append(c == '/' ? "" : "\\").push_back(c);
  }
  if (!above.empty()) above.resize(above.size() - 2);
  const auto skipped = above.empty() ? 0 : path_in(folder, "x").size() - 1;
  glob_t found{};
  ::glob((above + pattern).c_str(), GLOB_MARK, nullptr, &found);
  words paths;
  for (std::size_t n = 0; n < found.gl_pathc; ++n) paths.emplace_back(found.gl_pathv[n] + skipped);
  ::globfree(&found);
  std::erase_if(paths, [](const auto& path) {
    return last_name_of(path) == "." || last_name_of(path) == "..";
  });
  return paths;
}

struct slice {
  slice(const std::string& text, std::int64_t size) : end(size) {
    const auto parts = formats::split(text, ':');
    if (parts.size() > 3) throw invalid_input("a slice is [START:END:STEP]; leave out the rest");
    const auto bound = [&](std::size_t n, std::int64_t usual) {
      if (n >= parts.size() || trimmed(parts[n]).empty()) return usual;
      const auto number = integer_in(std::string(parts[n]), n == 2 ? 1 : -INT32_MAX, INT32_MAX);
      return number < 0 ? std::max<std::int64_t>(size + number, 0) : number;
    };
    start = bound(0, 0);
    end = std::min(parts.size() == 1 && !text.empty() ? start + 1 : bound(1, size), size);
    step = bound(2, 1);
  }

  std::int64_t start = 0;
  std::int64_t end;
  std::int64_t step = 1;
};

}  // namespace

queue_statement::queue_statement(std::string_view text, const std::optional<std::string>& block) {
  for (std::size_t at = 0; at < text.size() && from == source::none;) {
    const auto end = std::min(text.find_first_of(" \t([", at), text.size());
    const auto word = formats::lower_case(text.substr(at, end - at));
    from = word == "in"         ? source::list
           : word == "from"     ? source::file
           : word == "matching" ? source::matches
                                : source::none;
    if (from != source::none) {
      read_head(text.substr(0, at));
      read_tail(trimmed(text.substr(end)), block);
    }
    at = end + 1;
  }
  if (from == source::none && !trimmed(text).empty())
    count = integer_in(std::string(text), 0, most_tasks);
}

// The variables are the names at its end, and what comes before them is the count.
void queue_statement::read_head(std::string_view head) {
  for (;;) {
    head = head.substr(0, head.find_last_not_of(between_items) + 1);
    const auto last = head.substr(head.find_last_of(between_items) + 1);
    std::string undotted(last);
    std::erase(undotted, '.');
    if (!formats::is_identifier(undotted)) break;
    variables.emplace(variables.begin(), last);
    head.remove_suffix(last.size());
    if (variables.size() > 1000) throw invalid_input("it has more than 1,000 variables");
  }
  if (!trimmed(head).empty()) count = integer_in(std::string(head), 0, most_tasks);
  if (variables.empty()) variables = {"Item"};
}

void queue_statement::read_tail(std::string_view tail, const std::optional<std::string>& block) {
  auto rest = tail;
  if (const auto word = formats::lower_case(take_word(rest));
      from == source::matches && (word == "files" || word == "dirs" || word == "any")) {
    takes_files_ = word != "dirs";
    takes_folders_ = word != "files";
    tail = rest;
  }
  if (rest = tail; from == source::file && take_word(rest) == "TABLE" && !rest.empty())
    throw unsupported(
        "TABLE is not supported; name the variables before `from`, and leave out the header");
  // A pattern may start with a bracket too.
  if (const auto end = tail.find(']');
      tail.starts_with('[') && end != npos && tail.find_first_not_of("0123456789:- ", 1) == end &&
      (from != source::matches || tail.substr(0, end).find(':') != npos ||
       tail.substr(end + 1).starts_with(' '))) {
    slice_ = tail.substr(1, end - 1);
    tail = trimmed(tail.substr(end + 1));
  }
  if (tail.starts_with('(')) {
    if (!block && !tail.ends_with(')'))
      throw invalid_input("something follows its closing parenthesis; end the line there");
    operand_ = block ? without_comments(std::string(tail.substr(1)) + "\n" + *block)
                     : tail.substr(1, tail.size() - 2);
    from = from == source::file ? source::rows : from;
    return;
  }
  if (tail.empty())
    throw invalid_input("it has no items; write them, or a file's name, at its end");
  from = from == source::file && tail.ends_with('|') ? source::command : from;
  operand_ = tail.substr(0, tail.size() - (from == source::command ? 1 : 0));
}

words queue_statement::all_items(const std::string& folder) const {
  if (from == source::none) return {""};
  if (from == source::list) return pieces_of(operand_, between_items);
  if (from == source::rows) return pieces_of(operand_, "\n");
  if (from == source::command) return pieces_of(output_of(operand_, folder), "\n");
  if (from == source::file) {
    const std::string name(unquoted(operand_));
    return pieces_of(formats::read_text_file(name == "-" ? name : path_in(folder, name)), "\n");
  }
  words found;
  std::set<std::string> seen;
  for (const auto& pattern : pieces_of(operand_, between_items)) {
    for (auto& path : matches_of(pattern, folder)) {
      if ((path.ends_with('/') ? takes_folders_ : takes_files_) && seen.insert(path).second)
        found.push_back(std::move(path));
    }
  }
  return found;
}

std::vector<queue_statement::item> queue_statement::items(const std::string& folder) const {
  auto all = all_items(folder);
  const slice wanted(slice_, std::ssize(all));
  std::vector<item> chosen;
  for (auto row = wanted.start; row < wanted.end; row += wanted.step)
    chosen.push_back({row, std::move(all[static_cast<std::size_t>(row)])});
  return chosen;
}

words queue_statement::values_in(std::string_view row) const {
  // A row with a unit separator is cut there alone, so that values can hold commas and blanks.
  const std::string_view separators = row.find('\x1f') != npos ? "\x1f" : ", \t";
  words values;
  while (values.size() + 1 < variables.size()) {
    const auto end = std::min(row.find_first_of(separators), row.size());
    values.emplace_back(trimmed(row.substr(0, end)));
    row = trimmed(row.substr(end));
    if (row.starts_with(separators[0])) row = trimmed(row.substr(1));
  }
  if (!variables.empty()) values.emplace_back(row.substr(0, row.find('\x1f')));
  return values;
}

std::string output_of(const std::string& command, const std::string& folder) {
  const auto arguments = parse_arguments(command);
  if (arguments.empty()) throw invalid_input("there is no command before the |");
  const auto code = fmt::format("cd {} && PATH=$PATH:. exec {} </dev/null",
                                formats::quote_words({folder}), formats::quote_words(arguments));
  std::FILE* pipe = ::popen(code.c_str(), "re");  // NOLINT(cert-env33-c): each word is quoted
  std::string text;
  std::array<char, 65536> buffer{};
  while (pipe != nullptr && text.size() <= formats::largest_text_file) {
    const auto got = std::fread(buffer.data(), 1, buffer.size(), pipe);
    if (got == 0) break;
    text.append(buffer.data(), got);
  }
  const int status = pipe == nullptr ? -1 : ::pclose(pipe);
  if (text.size() > formats::largest_text_file || text.find('\0') != npos)
    throw invalid_input(in_quotes(command) + " printed more than 256 MiB, or a NUL byte");
  if (status != 0) throw invalid_input(in_quotes(command) + " failed; run it yourself to see why");
  return formats::normalised_text(std::move(text), command);
}

}  // namespace faust::condor
