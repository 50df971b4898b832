#include <fmt/core.h>
#include <fmt/printf.h>

#include <algorithm>
#include <array>

#include "advert/connection.hpp"
#include "framework/condor/macros.hpp"
#include "framework/condor/policy.hpp"
#include "framework/condor/quoting.hpp"
#include "framework/formats/text.hpp"

namespace faust::condor {
namespace {

using formats::in_quotes;
using words = std::vector<std::string>;
constexpr auto npos = std::string::npos;
constexpr std::int64_t largest = std::int64_t{1} << 62U;

// An argument is a macro's name, or else stands for itself.
std::string looked_up(const macros& known, const std::string& word) {
  const std::string name(formats::trimmed(word));
  return known.value_of(name).value_or(name);
}

words arguments_in(const std::string& text, std::size_t least, std::size_t most) {
  words all;
  for (const auto piece : formats::split(text, ',')) all.emplace_back(formats::trimmed(piece));
  if (all.size() < least || all.size() > most)
    throw invalid_input("it cannot take " + formats::counted(std::ssize(all), "argument"));
  return all;
}

// The format follows the first comma that is outside parentheses.
std::pair<std::string, std::string> with_format(const std::string& text, const char* usual) {
  int depth = 0;
  for (std::size_t n = 0; n < text.size(); ++n) {
    depth += text[n] == '(' ? 1 : text[n] == ')' ? -1 : 0;
    if (text[n] == ',' && depth == 0)
      return {text.substr(0, n), std::string(formats::trimmed(text.substr(n + 1)))};
  }
  return {text, usual};
}

template <class Value>
std::string formatted(const std::string& format, const Value& value) {
  std::size_t digits = 0;
  for (auto at = format.find('%'); at < format.size(); ++at) {
    digits = std::isdigit(static_cast<unsigned char>(format[at])) != 0 ? digits + 1 : 0;
    if (digits > 4 || format[at] == '*') throw invalid_input(in_quotes(format) + " is too wide");
  }
  try {
    return fmt::sprintf(format, value);
  } catch (const fmt::format_error&) {
    throw invalid_input(in_quotes(format) + " is no format for it; write one like %03d or %.2f");
  }
}

std::string integer(const macros& known, const std::string& text) {
  const auto [item, format] = with_format(text, "%d");
  const auto value = looked_up(known, item);
  // Beyond 2^53, a detour through a real would lose digits.
  const bool is_exact = value.size() < 19 && formats::is_digits(value);
  return formatted(format, is_exact ? std::stoll(value) : integer_in(value, -largest, largest));
}

std::string real(const macros& known, const std::string& text) {
  const auto [item, format] = with_format(text, "%.16G");
  return formatted(format, number_in(looked_up(known, item)));
}

std::string evaluated_or_same(const std::string& text) {
  try {
    const auto result = classad::evaluate(classad::expression::parse(text), {}, {});
    const bool is_known =
        !result.is(classad::value_kind::undefined) && !result.is(classad::value_kind::error);
    return is_known ? plain_text(result) : text;
  } catch (const classad::syntax_error&) {
    return text;
  }
}

std::string string(const macros& known, const std::string& text) {
  const auto [item, format] = with_format(text, "%s");
  return formatted(format, evaluated_or_same(looked_up(known, item)));
}

std::string eval(const macros& known, const std::string& text) {
  return evaluated_or_same(looked_up(known, text));
}

std::string environment(const macros& /*known*/, const std::string& text) {
  const auto colon = text.find(':');
  const char* value = std::getenv(text.substr(0, colon).c_str());
  return value != nullptr ? value : colon == npos ? "UNDEFINED" : text.substr(colon + 1);
}

words choices_in(const macros& known, const words& given) {
  return given.size() == 1 ? arguments_in(looked_up(known, given[0]), 1, npos) : given;
}

std::string choice(const macros& known, const std::string& text) {
  const auto given = arguments_in(text, 2, npos);
  const auto all = choices_in(known, {given.begin() + 1, given.end()});
  return all[static_cast<std::size_t>(
      integer_in(looked_up(known, given[0]), 0, std::ssize(all) - 1))];
}

std::int64_t random_below(std::int64_t count) { return (store::random_token() >> 1) % count; }

std::string random_choice(const macros& known, const std::string& text) {
  const auto all = choices_in(known, arguments_in(text, 1, npos));
  return all[static_cast<std::size_t>(random_below(std::ssize(all)))];
}

std::string random_integer(const macros& /*known*/, const std::string& text) {
  const auto given = arguments_in(text, 2, 3);
  const auto least = integer_in(given[0], -largest / 2, largest / 2);
  const auto most = integer_in(given[1], least, largest / 2);
  const auto step = given.size() > 2 ? integer_in(given[2], 1, largest) : 1;
  return std::to_string(least + step * random_below((most - least) / step + 1));
}

std::string substring(const macros& known, const std::string& text) {
  const auto given = arguments_in(text, 2, 3);
  const auto whole = known.value_of(given[0]).value_or("");
  const auto number = [&](std::size_t n) {
    return integer_in(looked_up(known, given[n]), -largest / 2, largest / 2);
  };
  const std::int64_t size = std::ssize(whole);
  const auto start =
      std::clamp<std::int64_t>(number(1) < 0 ? size + number(1) : number(1), 0, size);
  const auto end = given.size() < 3 ? size : number(2) < 0 ? size + number(2) : start + number(2);
  return whole.substr(static_cast<std::size_t>(start),
                      static_cast<std::size_t>(std::max<std::int64_t>(end - start, 0)));
}

std::string last_folders(const std::string& folders, std::int64_t count) {
  auto start = folders.size();
  for (; count > 0 && start > 1; --count) start = folders.rfind('/', start - 2) + 1;
  return folders.substr(start);
}

std::string parts_of_path(const std::string& path, const std::string& letters) {
  const auto has = [&](char letter) { return letters.find(letter) != npos; };
  const auto above = path.substr(0, path.rfind('/') + 1);
  const auto file = path.substr(above.size());
  const auto dot = file.rfind('.') == 0 ? file.size() : std::min(file.rfind('.'), file.size());
  const bool has_folder = has('p') || has('d');
  if (!has_folder && !has('n') && !has('x')) return path;
  auto result = has('d')   ? last_folders(above, std::ranges::count(letters, 'd'))
                : has('p') ? above
                           : "";
  if (has('n') || (has_folder && has('x'))) result += file.substr(0, dot);
  if (has('x')) result += file.substr(dot);
  if (has('b') && !has('n') && !has('x') && result.size() > 1) result.pop_back();
  if (has('b') && !has('n') && !has_folder) result.erase(0, 1);
  return result;
}

std::string file_name(const macros& known, const std::string& letters, const std::string& text) {
  const auto has = [&](char letter) { return letters.find(letter) != npos; };
  std::string path(unquoted(looked_up(known, text)));
  auto result = parts_of_path(has('f') ? path_in(known.folder(), path) : path, letters);
  if (has('w')) std::ranges::replace(result, '/', '\\');
  if (has('u')) std::ranges::replace(result, '\\', '/');
  const char quote = has('a') ? '\'' : '"';
  return has('q') ? quote + result + quote : result;
}

std::string base_name(const macros& known, const std::string& text) {
  const auto given = arguments_in(text, 1, 2);
  const auto name = file_name(known, "nx", given[0]);
  const bool has_suffix = given.size() > 1 && name.ends_with(given[1]);
  return name.substr(0, name.size() - (has_suffix ? given[1].size() : 0));
}

std::string folder_name(const macros& known, const std::string& text) {
  return file_name(known, "p", text);
}

struct function {
  std::string_view name;
  std::string (*call)(const macros&, const std::string&);
};

constexpr std::array<function, 11> functions{{{"INT", integer},
                                              {"REAL", real},
                                              {"STRING", string},
                                              {"EVAL", eval},
                                              {"ENV", environment},
                                              {"CHOICE", choice},
                                              {"RANDOM_CHOICE", random_choice},
                                              {"RANDOM_INTEGER", random_integer},
                                              {"SUBSTR", substring},
                                              {"BASENAME", base_name},
                                              {"DIRNAME", folder_name}}};

bool is_file_function(std::string_view name) {
  return name.starts_with('F') && name.find_first_not_of("fpdnxbqawuFPDNXBQAWU") == npos;
}

}  // namespace

bool is_function(std::string_view name) {
  return is_file_function(name) || std::ranges::count(functions, name, &function::name) > 0;
}

std::string call_function(const macros& known, std::string_view name,
                          const std::string& arguments) {
  try {
    if (is_file_function(name))
      return file_name(known, formats::lower_case(name.substr(1)), arguments);
    return std::ranges::find(functions, name, &function::name)->call(known, arguments);
  } catch (const invalid_input& problem) {
    // Only the innermost call is named.
    if (problem.what()[0] == '$') throw;
    throw invalid_input(
        fmt::format("${}({}): {}", name, formats::printable(arguments, 60), problem.what()));
  }
}

}  // namespace faust::condor
