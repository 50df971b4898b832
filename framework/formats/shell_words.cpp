#include "framework/formats/shell_words.hpp"

#include <faust/error.hpp>

#include "framework/formats/text.hpp"

namespace faust::formats {

std::vector<std::string> split_words(std::string_view line) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t n = 0; n < line.size(); ++n) {
    const char c = line[n];
    if (quote == 0 && (c == ' ' || c == '\t' || c == '\n' || c == '\r')) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    const bool escapes =
        c == '\\' && n + 1 < line.size() &&
        (quote == 0 ||
         (quote == '"' && std::string_view("\"\\$`").find(line[n + 1]) != std::string_view::npos));
    if (escapes) {
      words.back() += line[++n];
    } else if (quote == 0 ? c == '\'' || c == '"' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  if (quote != 0)
    throw invalid_input("a quote in " + in_quotes(line) +
                        " is never closed; close it, or give a list of arguments");
  return words;
}

std::string quote_words(const std::vector<std::string>& words) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:=@%,";
  std::vector<std::string> quoted;
  for (const auto& word : words) {
    std::string shown =
        word == "{}" || (!word.empty() && word.find_first_not_of(plain) == std::string::npos) ? word
                                                                                              : "";
    if (shown.empty()) {
      for (const char c : word) shown += c == '\'' ? std::string("'\\''") : std::string(1, c);
      shown.insert(0, 1, '\'').push_back('\'');
    }
    quoted.push_back(std::move(shown));
  }
  return joined(quoted, " ");
}

}  // namespace faust::formats
