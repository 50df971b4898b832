#include "framework/formats/placeholders.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <faust/error.hpp>

#include "framework/formats/shell_context.hpp"
#include "framework/formats/text.hpp"

namespace faust::formats {
namespace {

constexpr std::size_t longest_name = 256;

// Calls `literal` for text that stays, and `named` for each name in braces. If `named` returns
// false, the braces stay too.
template <class Literal, class Named>
void scan(std::string_view text, Literal literal, Named named) {
  for (std::size_t open = 0; (open = text.find('{', open)) != std::string_view::npos;) {
    const auto inside = text.substr(open + 1, longest_name);
    const auto name = inside.substr(0, inside.find_first_of("{}"));
    const auto after = open + name.size() + 2;
    const char before = open > 0 ? text[open - 1] : '\0';
    if (inside.substr(name.size(), 1) != "}" || (before == '$' && !name.empty())) {
      ++open;
      continue;
    }
    const bool shell_expansion = open > 1 && text[open - 2] == '$';
    const bool escaped = before == '{' && text.substr(after, 1) == "}" && !shell_expansion;
    const auto braces = text.substr(open, name.size() + 2);
    literal(text.substr(0, open - (escaped ? 1 : 0)));
    if (escaped || !named(name)) literal(braces);
    text.remove_prefix(after + (escaped ? 1 : 0));
    open = 0;
  }
  literal(text);
}

std::string loose_name(std::string_view name) {
  std::string loose = lower_case(name);
  std::erase_if(loose, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  return loose;
}

// Wherever bash takes text for a number or a variable's name, it runs the commands in a subscript.
void refuse_if_evaluated(std::string_view code, std::string_view value) {
  const auto subscript = value.substr(std::min(value.find('['), value.size()));
  if (subscript.find("$(") == std::string_view::npos &&
      subscript.find('`') == std::string_view::npos)
    return;
  for (const char* construct : {"((", "[[", "${", "$[", "]=", "let ", "declare ", "typeset ",
                                "local ", "unset ", "read ", "-v "}) {
    if (code.find(construct) == std::string_view::npos) continue;
    throw invalid_input(
        fmt::format("bash could run the value {} as code, since the command has `{}` in it; pass "
                    "the value to a program instead",
                    in_quotes(value), trimmed(construct)));
  }
}

bool is_shell(std::string_view program) {
  constexpr std::array<std::string_view, 6> shells{"sh", "bash", "dash", "zsh", "ksh", "ash"};
  return std::find(shells.begin(), shells.end(), program.substr(program.rfind('/') + 1)) !=
         shells.end();
}

// Where the code of the first `sh -c CODE` is, also behind `env` or `timeout` and other options.
std::optional<std::size_t> find_code(const std::vector<std::string>& command) {
  for (std::size_t shell = 0; shell < command.size(); ++shell) {
    if (!is_shell(command[shell])) continue;
    bool takes_code = false;
    std::size_t n = shell + 1;
    for (; n < command.size() && (command[n].starts_with('-') || command[n].starts_with('+'));
         ++n) {
      if (command[n].starts_with("--")) continue;
      takes_code = takes_code || command[n].find('c') != std::string::npos;
      if (command[n].find_first_of("oO") != std::string::npos) ++n;
    }
    if (takes_code && n < command.size()) return n;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::size_t> find_named_column(const std::vector<std::string>& columns,
                                             std::string_view name) {
  auto found = std::find(columns.begin(), columns.end(), name);
  if (const auto loose = loose_name(name);
      found == columns.end() && !loose.empty() && trimmed(name) == name) {
    found = std::find_if(columns.begin(), columns.end(),
                         [&](const auto& column) { return loose_name(column) == loose; });
  }
  if (found == columns.end()) return std::nullopt;
  return found - columns.begin();
}

std::optional<std::string> bindings::find(std::string_view name) const {
  if (name.empty()) return columns.size() == 1 ? row[0] : std::to_string(index);
  const auto column = find_named_column(columns, name);
  return column ? std::optional(row[*column]) : std::nullopt;
}

std::vector<std::string> placeholder_names(std::string_view text) {
  std::vector<std::string> names;
  scan(
      text, [](std::string_view) {},
      [&](std::string_view name) {
        names.emplace_back(name);
        return true;
      });
  return names;
}

std::string expand(std::string_view text, const bindings& values) {
  std::string expanded;
  scan(
      text, [&](std::string_view literal) { expanded += literal; },
      [&](std::string_view name) {
        const auto value = values.find(name);
        expanded += value.value_or("");
        return value.has_value();
      });
  return expanded;
}

std::string expand_code(std::string_view code, const bindings& values,
                        std::vector<std::string>& variables) {
  std::string expanded;
  shell_context context;
  const auto literal = [&](std::string_view text) {
    context.read(text);
    expanded += text;
  };
  scan(code, literal, [&](std::string_view name) {
    const auto value = values.find(name);
    if (!value) return false;
    if (const auto number = context.pasted(*value)) {
      literal(*number);
    } else {
      const auto variable = fmt::format("FAUST_VALUE_{}", variables.size() + 1);
      variables.push_back(variable + "=" + *value);
      literal(context.reference_to(variable, *value));
      refuse_if_evaluated(code, *value);
    }
    return true;
  });
  return expanded;
}

expanded_command expand_command(const std::vector<std::string>& command, bool shell,
                                const bindings* values) {
  if (values == nullptr) return {shell ? std::vector{joined(command, " ")} : command, {}};
  expanded_command result;
  if (shell) {
    result.arguments.push_back(expand_code(joined(command, " "), *values, result.variables));
    return result;
  }
  const auto code = find_code(command);
  for (std::size_t n = 0; n < command.size(); ++n) {
    // `sh -c {}` can only mean that the values are themselves the commands.
    const auto names = n == code ? placeholder_names(command[n]) : std::vector<std::string>{};
    const bool is_code = !names.empty() && command[n] != "{" + names[0] + "}";
    result.arguments.push_back(is_code ? expand_code(command[n], *values, result.variables)
                                       : expand(command[n], *values));
  }
  return result;
}

bool has_placeholder(const std::string& text, const std::vector<std::string>& columns) {
  return std::ranges::any_of(placeholder_names(text), [&](const auto& name) {
    return name.empty() || find_named_column(columns, name);
  });
}

}  // namespace faust::formats
