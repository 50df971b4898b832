#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// `{}` and `{column}`. `{{name}}` is a literal `{name}`, and `${name}` is left to the shell.
namespace faust::formats {

/// What the placeholders stand for in one task.
struct bindings {
  std::int64_t index = 0;
  const std::vector<std::string>& columns;
  std::vector<std::string> row;

  /// `{}` is the only column's cell, or else the index.
  [[nodiscard]] std::optional<std::string> find(std::string_view name) const;
};

/// By exact name, or else ignoring case, blanks, hyphens and underscores.
std::optional<std::size_t> find_named_column(const std::vector<std::string>& columns,
                                             std::string_view name);

/// All that stands in braces and could be a placeholder; the empty name is `{}`.
std::vector<std::string> placeholder_names(std::string_view text);

/// Braces that name nothing stay as they are.
std::string expand(std::string_view text, const bindings& values);

/// Values are never pasted into shell code: it gets references to the variables that are added
/// here, quoted to suit their places. Throws invalid_input where that would not be safe.
std::string expand_code(std::string_view code, const bindings& values,
                        std::vector<std::string>& variables);

struct expanded_command {
  std::vector<std::string> arguments;
  std::vector<std::string> variables;  // NAME=VALUE, which shell code among the arguments refers to
};

/// Expands each argument, and what follows `sh -c` as code. With `shell` all of it is code, and the
/// result is one argument. With no values, as in a job of one task, braces stay.
expanded_command expand_command(const std::vector<std::string>& command, bool shell,
                                const bindings* values);

/// Whether the text differs from task to task of an array with these columns.
bool has_placeholder(const std::string& text, const std::vector<std::string>& columns);

}  // namespace faust::formats
