#include "framework/condor/quoting.hpp"

#include <faust/error.hpp>

#include "framework/formats/text.hpp"

namespace faust::condor {
namespace {

using formats::in_quotes;

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }

std::string between_double_quotes(std::string_view text) {
  std::string inside;
  for (std::size_t n = 1; n < text.size(); ++n) {
    if (text[n] == '"' && n + 1 == text.size()) return inside;
    if (text[n] == '"' && text[++n] != '"') {
      throw invalid_input(in_quotes(text.substr(n)) +
                          R"( follows the closing double quote; write "" for one in the value)");
    }
    inside += text[n];
  }
  throw invalid_input("the double quote at its start is never closed; end the value with one");
}

std::vector<std::string> new_words(std::string_view quoted) {
  const auto text = between_double_quotes(quoted);
  std::vector<std::string> words;
  bool is_in_word = false;
  bool is_quoted = false;
  for (std::size_t n = 0; n < text.size(); ++n) {
    if (!is_quoted && is_blank(text[n])) {
      is_in_word = false;
      continue;
    }
    if (!is_in_word) words.emplace_back();
    is_in_word = true;
    if (text[n] != '\'') {
      words.back() += text[n];
    } else if (is_quoted && n + 1 < text.size() && text[n + 1] == '\'') {
      words.back() += text[++n];
    } else {
      is_quoted = !is_quoted;
    }
  }
  if (is_quoted)
    throw invalid_input("a single quote is never closed; close it, and write '' for one within");
  return words;
}

}  // namespace

std::vector<std::string> parse_arguments(std::string_view text) {
  text = formats::trimmed(text);
  if (text.starts_with('"')) return new_words(text);
  auto words = pieces_of(text, " \t\n\r");
  for (auto& word : words) {
    std::string plain;
    for (std::size_t n = 0; n < word.size(); ++n) {
      if (word[n] == '"') {
        throw invalid_input(R"(there is a bare double quote in )" + in_quotes(word) +
                            R"(; write \", or put all arguments in double quotes)");
      }
      plain += word.compare(n, 2, "\\\"") == 0 ? word[++n] : word[n];
    }
    word = std::move(plain);
  }
  return words;
}

std::vector<std::string> parse_environment(std::string_view text) {
  text = formats::trimmed(text);
  std::vector<std::string> variables;
  if (text.starts_with('"')) {
    variables = new_words(text);
  } else {
    // Blanks at the end of a value are part of it.
    for (const auto piece : formats::split(text, ';')) {
      if (const auto start = piece.find_first_not_of(" \t\n"); start != std::string_view::npos)
        variables.emplace_back(piece.substr(start));
    }
  }
  for (const auto& variable : variables) {
    if (variable.starts_with('=') || variable.find('=') == std::string::npos)
      throw invalid_input(in_quotes(variable) + " is not NAME=VALUE");
  }
  return variables;
}

std::string quote_arguments(const std::vector<std::string>& words) {
  std::string text = "\"";
  for (const auto& word : words) {
    text += text.size() == 1 ? "'" : " '";
    for (const char c : word) text.append(c == '"' || c == '\'' ? 2 : 1, c);
    text += '\'';
  }
  return text + '"';
}

std::vector<std::string> pieces_of(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  while (!text.empty()) {
    const auto end = std::min(text.find_first_of(separators), text.size());
    if (const auto piece = formats::trimmed(text.substr(0, end)); !piece.empty())
      pieces.emplace_back(piece);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

std::string_view unquoted(std::string_view text) {
  const bool is_quoted = text.size() >= 2 && text.front() == '"' && text.back() == '"';
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

}  // namespace faust::condor
