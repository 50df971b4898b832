#include "framework/classad/lexer.hpp"

#include <fmt/core.h>

#include "framework/classad/letters.hpp"
#include "framework/classad/limits.hpp"
#include "framework/formats/text.hpp"

namespace faust::classad {
namespace {

bool is_in_word(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

std::optional<value> constant_named(std::string_view word) {
  if (same_folded(word, "true")) return value::boolean(true);
  if (same_folded(word, "false")) return value::boolean(false);
  if (same_folded(word, "undefined")) return value();
  if (same_folded(word, "error")) return value::error();
  return std::nullopt;
}

std::optional<operation> operation_named(std::string_view word) {
  if (same_folded(word, "is")) return operation::identical;
  if (same_folded(word, "isnt")) return operation::distinct;
  return std::nullopt;
}

}  // namespace

bool needs_quotes(std::string_view name) {
  return !formats::is_identifier(name) || constant_named(name) || operation_named(name);
}

lexer::lexer(std::string_view text, bool long_form) : text_(text), long_form_(long_form) {
  if (text.size() > limits::text_bytes)
    throw syntax_error("the text is longer than 1 MiB, the limit for ClassAds; shorten it");
  if (const auto zero = text.find('\0'); zero != std::string_view::npos)
    refuse(zero, "a zero byte is not text; remove it");
  advance();
}

void lexer::advance() {
  skip_blanks_and_comments();
  current_.at = next_;
  if (next_ == text_.size()) {
    current_.kind = token_kind::end;
  } else if (peek() == '\n') {
    current_.kind = token_kind::line_end;
    ++next_;
  } else if (digit_follows()) {
    read_number();
  } else if (is_in_word(peek())) {
    read_word();
  } else if (peek() == '"') {
    current_.kind = token_kind::literal;
    current_.constant = value::string(read_quoted());
  } else if (peek() == '\'') {
    current_.kind = token_kind::name;
    current_.name = read_quoted();
  } else {
    read_symbol();
  }
  current_.spelling = text_.substr(current_.at, next_ - current_.at);
}

bool lexer::digit_follows() const { return is_digit(peek(peek() == '.' ? 1 : 0)); }

void lexer::refuse(std::size_t at, std::string_view problem) const {
  throw syntax_error(fmt::format("{}: {}", place(at), problem));
}

std::string lexer::place(std::size_t at) const {
  const auto before = text_.substr(0, at);
  const auto column = formats::width_of(before.substr(before.rfind('\n') + 1)) + 1;
  if (text_.find('\n') == std::string_view::npos) return fmt::format("column {}", column);
  return fmt::format("line {}, column {}", std::ranges::count(before, '\n') + 1, column);
}

char lexer::peek(std::size_t ahead) const {
  return next_ + ahead < text_.size() ? text_[next_ + ahead] : '\0';
}

void lexer::skip_blanks_and_comments() {
  for (;;) {
    if (is_blank(peek()) && !(peek() == '\n' && lines_matter())) {
      ++next_;
    } else if ((peek() == '/' && peek(1) == '/') || (peek() == '#' && long_form_)) {
      next_ = std::min(text_.find('\n', next_), text_.size());
    } else if (peek() == '/' && peek(1) == '*') {
      const auto end = text_.find("*/", next_ + 2);
      if (end == std::string_view::npos) refuse(next_, "this comment never ends; close it with */");
      next_ = end + 2;
    } else {
      return;
    }
  }
}

void lexer::skip_digits() {
  while (is_digit(peek())) ++next_;
}

void lexer::read_number() {
  current_.kind = token_kind::number;
  skip_digits();
  if (peek() == '.') {
    ++next_;
    if (!is_digit(peek())) refuse(current_.at, "a digit must follow the point, as in 1.0");
    skip_digits();
  }
  const std::size_t sign = peek(1) == '+' || peek(1) == '-' ? 1 : 0;
  if (lower(peek()) == 'e' && is_digit(peek(1 + sign))) {
    next_ += 1 + sign;
    skip_digits();
  }
  std::size_t letters = 0;
  while (is_in_word(peek(letters))) ++letters;
  if (letters > 0 && !operation_named(text_.substr(next_, letters))) {
    refuse(current_.at,
           formats::in_quotes(text_.substr(current_.at, next_ + letters - current_.at)) +
               " is not a number; numbers are decimal and have no units, so write 2 * 1024 for 2K");
  }
}

void lexer::read_word() {
  while (is_in_word(peek())) ++next_;
  const auto word = text_.substr(current_.at, next_ - current_.at);
  if (auto constant = constant_named(word)) {
    current_.kind = token_kind::literal;
    current_.constant = std::move(*constant);
  } else if (const auto meaning = operation_named(word)) {
    current_.kind = token_kind::symbol;
    current_.meaning = *meaning;
  } else {
    current_.kind = token_kind::name;
    current_.name = word;
  }
}

void lexer::read_symbol() {
  const auto rest = text_.substr(next_);
  std::size_t longest = 0;
  for (std::size_t which = 0; which < operator_table.size(); ++which) {
    const auto symbol = operator_table[which].symbol;
    if (symbol[0] != rest[0] || symbol.size() <= longest || !rest.starts_with(symbol)) continue;
    longest = symbol.size();
    current_.meaning = static_cast<operation>(which);
  }
  current_.kind = longest > 0 ? token_kind::symbol : token_kind::punctuation;
  if (longest == 0) {
    const char mark = rest[0];
    if (std::string_view("()[]{},;.?:=").find(mark) == std::string_view::npos) {
      refuse(next_, (mark > ' ' && mark <= '~' ? formats::in_quotes(rest.substr(0, 1))
                                               : "this character") +
                        " has no meaning here; put text in plain \"double quotes\", and an unusual "
                        "name in 'single quotes'");
    }
    if (mark == '(' || mark == '[' || mark == '{') ++open_brackets_;
    if (mark == ')' || mark == ']' || mark == '}') --open_brackets_;
  }
  next_ += std::max<std::size_t>(longest, 1);
}

// Quoted pieces with only blanks between them are one.
std::string lexer::read_quoted() {
  const char quote = peek();
  std::string bytes;
  for (;;) {
    read_until_quote(bytes);
    std::size_t gap = 0;
    while (is_blank(peek(gap)) && !(peek(gap) == '\n' && lines_matter())) ++gap;
    if (peek(gap) != quote) return bytes;
    next_ += gap;
  }
}

void lexer::read_until_quote(std::string& bytes) {
  const auto start = next_++;
  const char quote = text_[start];
  while (peek() != quote) {
    if (next_ >= text_.size() || (long_form_ && peek() == '\n'))
      refuse(start, fmt::format("this quote is never closed; add a {} where the text ends", quote));
    const char c = text_[next_++];
    if (c != '\\') {
      bytes += c;
    } else if (!long_form_ || quote != '"') {
      bytes += read_escape();
    } else {
      // A backslash before the quote that ends the line is the last of the string: "C:\".
      const auto after = text_.find_first_not_of(" \t\r", next_ + 1);
      const bool escapes = peek() == '"' && after != std::string_view::npos && text_[after] != '\n';
      bytes += escapes ? text_[next_++] : c;
    }
  }
  ++next_;
}

char lexer::read_escape() {
  const auto is_octal = [](char c) { return c >= '0' && c <= '7'; };
  const auto backslash = next_ - 1;
  const char first = peek();
  if (!is_octal(first)) {
    ++next_;
    const auto which = std::string_view("abtnvfr").find(first);
    return which == std::string_view::npos ? first : static_cast<char>('\a' + which);
  }
  int code = 0;
  for (int digits = first <= '3' ? 3 : 2; digits > 0 && is_octal(peek()); --digits)
    code = code * 8 + (text_[next_++] - '0');
  if (code == 0) refuse(backslash, "a string cannot hold a zero byte; write \\\\ for a backslash");
  return static_cast<char>(code);
}

}  // namespace faust::classad
