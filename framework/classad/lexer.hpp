#pragma once

#include "framework/classad/node.hpp"

namespace faust::classad {

enum class token_kind : std::uint8_t { end, line_end, number, literal, name, symbol, punctuation };

struct token {
  token_kind kind = token_kind::end;
  std::size_t at = 0;
  std::string_view spelling;
  operation meaning = operation::plus;  // of a symbol
  value constant;                       // of a literal
  std::string name;
};

/// Whether a name must be put in single quotes.
bool needs_quotes(std::string_view name);

/// Reads one token ahead.
class lexer {
 public:
  /// In the long form, lines end attributes, `#` starts a comment, and a backslash in a string
  /// escapes nothing but a quote.
  lexer(std::string_view text, bool long_form);

  [[nodiscard]] const token& current() const { return current_; }
  void advance();
  [[nodiscard]] bool digit_follows() const;

  /// Throws syntax_error.
  [[noreturn]] void refuse(std::size_t at, std::string_view problem) const;
  /// "column 7", or "line 2, column 7".
  [[nodiscard]] std::string place(std::size_t at) const;

 private:
  [[nodiscard]] char peek(std::size_t ahead = 0) const;
  [[nodiscard]] bool lines_matter() const { return long_form_ && open_brackets_ == 0; }
  void skip_blanks_and_comments();
  void skip_digits();
  void read_number();
  void read_word();
  void read_symbol();
  std::string read_quoted();
  void read_until_quote(std::string& bytes);
  char read_escape();

  std::string_view text_;
  bool long_form_;
  std::size_t next_ = 0;
  int open_brackets_ = 0;
  token current_;
};

}  // namespace faust::classad
