#pragma once

#include <string>
#include <string_view>

namespace faust::formats {

/// Follows the quoting of shell code, to know how a value must be referred to at its end.
class shell_context {
 public:
  void read(std::string_view code);

  /// Whole numbers mean the same pasted in as referred to, and only they are safe in arithmetic.
  [[nodiscard]] bool may_paste(std::string_view value) const;
  /// Code that gives the variable's value as one word. Throws invalid_input where none would.
  [[nodiscard]] std::string reference_to(const std::string& variable, std::string_view value) const;

 private:
  enum place : char {
    bare,
    single_quotes,
    ansi_quotes,
    double_quotes,
    parentheses,
    backquotes,
    arithmetic,
    comment,
    here_document
  };

  [[nodiscard]] place innermost() const {
    return nesting_.empty() ? bare : static_cast<place>(nesting_.back());
  }
  void read_unquoted(char c);
  void end_line();

  std::string nesting_;
  std::string line_;  // what has been read of the current line
  std::string here_end_;
  bool here_is_quoted_ = false;
  std::size_t here_operator_ = std::string::npos;  // where in `line_` a `<<` ends
  bool escaped_ = false;
};

}  // namespace faust::formats
