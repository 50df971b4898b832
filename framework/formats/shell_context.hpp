#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace faust::formats {

/// Follows the quoting of shell code, to know how a value must be referred to at its end.
class shell_context {
 public:
  void read(std::string_view code);

  /// The text to paste in, for a whole number in a place where a reference would not do.
  [[nodiscard]] std::optional<std::string> pasted(std::string_view value) const;
  /// Code that gives the variable's value as one word. Throws invalid_input where none would.
  [[nodiscard]] std::string reference_to(const std::string& variable, std::string_view value) const;

 private:
  enum place {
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

  [[nodiscard]] place innermost() const { return nesting_.empty() ? bare : nesting_.back(); }
  void read_unquoted(char c);
  void end_line();

  std::vector<place> nesting_;
  std::string line_;  // what has been read of the current line
  std::string here_end_;
  bool here_is_quoted_ = false;
  std::size_t here_operator_ = std::string::npos;  // where in `line_` a `<<` ends
  bool escaped_ = false;
};

}  // namespace faust::formats
