#include "framework/formats/shell_context.hpp"

#include <faust/error.hpp>
#include <utility>

#include "framework/formats/text.hpp"

namespace faust::formats {

void shell_context::end_line() {
  if (innermost() == comment || (innermost() == here_document && trimmed(line_) == here_end_))
    nesting_.pop_back();
  if (here_operator_ != std::string::npos) {
    auto word = std::string_view(line_).substr(here_operator_);
    word = trimmed(word.substr(word.starts_with('-') ? 1 : 0));
    here_end_ = word.substr(0, word.find_first_of(" \t;|&<>)"));
    here_is_quoted_ =
        std::erase_if(here_end_, [](char c) { return c == '\'' || c == '"' || c == '\\'; }) > 0;
    nesting_.push_back(here_document);
  }
  here_operator_ = std::string::npos;
  line_.clear();
}

void shell_context::read_unquoted(char c) {
  const char previous = line_.empty() ? ' ' : line_.back();
  const place here = innermost();
  if (c == '\'') nesting_.push_back(previous == '$' ? ansi_quotes : single_quotes);
  if (c == '"') nesting_.push_back(double_quotes);
  if (c == '(')
    nesting_.push_back(previous == '(' || here == arithmetic ? arithmetic : parentheses);
  if (c == ')' && (here == parentheses || here == arithmetic)) nesting_.pop_back();
  if (c == '#' && (previous == ' ' || previous == '\t')) nesting_.push_back(comment);
  if (c == '<' && previous == '<' && here != arithmetic) {
    here_operator_ = here_operator_ == line_.size() ? std::string::npos : line_.size() + 1;
  }
}

void shell_context::read(std::string_view code) {
  for (const char c : code) {
    const place here = innermost();
    if (std::exchange(escaped_, false) || here == comment || here == here_document) {
      // Nothing here opens or closes a quote.
    } else if (c == '\\' && here != single_quotes) {
      escaped_ = true;
    } else if (here == single_quotes || here == ansi_quotes) {
      if (c == '\'') nesting_.pop_back();
    } else if (c == '`' || (c == '"' && here == double_quotes)) {
      if (c == '"' || here == backquotes) {
        nesting_.pop_back();
      } else {
        nesting_.push_back(backquotes);
      }
    } else if (here != double_quotes) {
      read_unquoted(c);
    } else if (c == '(' && line_.ends_with('$')) {
      nesting_.push_back(parentheses);
    }
    if (c == '\n') {
      end_line();
    } else {
      line_ += c;
    }
  }
}

std::optional<std::string> shell_context::pasted(std::string_view value) const {
  const auto sign = value.substr(0, value.starts_with('-') ? 1 : 0);
  const auto digits = value.substr(sign.size());
  if (!is_digits(digits)) return std::nullopt;
  if (innermost() == here_document) return std::string(value);
  if (innermost() != arithmetic) return std::nullopt;
  // A leading zero would make it octal.
  return std::string(sign).append(
      digits.substr(std::min(digits.find_first_not_of('0'), digits.size() - 1)));
}

std::string shell_context::reference_to(const std::string& variable, std::string_view value) const {
  std::string reference = (escaped_ ? "\\${" : "${") + variable + "}";
  std::string in_double_quotes = (escaped_ ? "\\\"${" : "\"${") + variable + "}\"";
  switch (innermost()) {
    case single_quotes:
      return "'" + in_double_quotes + "'";
    case ansi_quotes:
      return "'" + in_double_quotes + "$'";
    case double_quotes:
    case comment:
      return reference;
    case here_document:
      if (!here_is_quoted_) return reference;
      throw invalid_input(
          "a placeholder in a quoted here-document cannot be replaced safely; take the quotes off "
          "its end word");
    case arithmetic:
      throw invalid_input(in_quotes(value) +
                          " stands in shell arithmetic, but is not a whole number");
    default:
      return in_double_quotes;
  }
}

}  // namespace faust::formats
