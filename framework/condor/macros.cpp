#include "framework/condor/macros.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <utility>

#include "framework/classad/classad.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::condor {
namespace {

using formats::in_quotes;
using formats::lower_case;
constexpr auto npos = std::string_view::npos;

constexpr std::int64_t most_steps = 1'000'000;

bool is_name(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '/';
  });
}

std::string key_of(std::string_view name) {
  return name.starts_with('+') ? "my." + lower_case(name.substr(1)) : lower_case(name);
}

std::size_t closing(std::string_view text, std::size_t opening) {
  int depth = 0;
  for (auto at = opening; at < text.size(); ++at) {
    depth += text[at] == '(' ? 1 : text[at] == ')' ? -1 : 0;
    if (depth == 0) return at;
    if (depth > deepest_nesting) break;
  }
  return npos;
}

std::string today(const char* format) {
  const auto now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(),
          std::strftime(text.data(), text.size(), format, ::localtime_r(&now, &parts))};
}

std::optional<std::string> built_in(const std::string& key) {
  static const std::map<std::string, std::string> values = [] {
    utsname system{};
    ::uname(&system);
    const std::string machine = system.machine;
    return std::map<std::string, std::string>{{"dollar", "$"},
                                              {"islinux", "true"},
                                              {"iswindows", "false"},
                                              {"opsys", "LINUX"},
                                              {"year", today("%Y")},
                                              {"month", today("%m")},
                                              {"day", today("%d")},
                                              {"submit_time", today("%s")},
                                              {"arch", machine == "x86_64" ? "X86_64" : machine}};
  }();
  const auto found = values.find(key);
  return found == values.end() ? std::nullopt : std::optional(found->second);
}

classad::value evaluated(const std::string& text) {
  return classad::evaluate(classad::expression::parse(text), {}, {});
}

}  // namespace

void macros::define(std::string_view name, std::string_view value, const place& where,
                    bool varies) {
  const auto key = key_of(name);
  const auto* before = find(name);
  std::string resolved;
  for (std::size_t at = 0; (at = value.find("$(")) != npos;) {
    const auto after = value.substr(at + 2 + std::min(key.size(), value.size() - at - 2));
    const bool is_own = lower_case(value.substr(at + 2, key.size())) == key &&
                        (after.starts_with(')') || after.starts_with(':')) &&
                        (at == 0 || value[at - 1] != '$');
    const auto end = is_own ? closing(value, at + 1) : npos;
    resolved += value.substr(0, end == npos ? at + 2 : at);
    if (end != npos && before != nullptr && !before->value.empty()) {
      resolved += before->value;
      varies = varies || before->varies;
    } else if (end != npos && after.starts_with(':')) {
      resolved += after.substr(1, end - at - 3 - key.size());
    }
    value.remove_prefix(end == npos ? at + 2 : end + 1);
    if (resolved.size() > longest_value)
      where.refuse("the value is longer than the limit of 16 MiB; shorten it");
  }
  table_[key] = {std::string(name), resolved.append(value), where, varies};
}

void macros::provide(std::string_view name, std::string value) {
  auto& known = table_[key_of(name)];
  if (known.name.empty()) known.name = name;
  known.value = std::move(value);
  known.varies = true;
}

const macros::definition* macros::find(std::string_view name) const {
  const auto found = table_.find(key_of(name));
  return found == table_.end() ? nullptr : &found->second;
}

std::optional<std::string> macros::value_of(std::string_view name) const {
  const auto* known = find(name);
  if (known == nullptr) return built_in(lower_case(name));
  known->is_used = true;
  has_varied_ = has_varied_ || known->varies;
  return expand(known->value);
}

bool macros::take_variation() const { return std::exchange(has_varied_, false); }

std::optional<std::string> macros::reference(std::string_view inside) const {
  const auto colon = inside.find(':');
  const auto name = expand(inside.substr(0, colon));
  if (!is_name(name)) return std::nullopt;
  auto value = value_of(name).value_or("");
  return value.empty() && colon != npos ? expand(inside.substr(colon + 1)) : value;
}

void macros::expand_into(std::string& result, std::string_view text) const {
  for (std::size_t at = 0; (at = text.find('$')) != npos;) {
    result += text.substr(0, at);
    text.remove_prefix(at);
    // $$( is for the host to replace.
    if (text.starts_with("$$")) {
      result += "$$";
      text.remove_prefix(2);
      continue;
    }
    const auto opening = text.substr(0, 24).find('(');
    const auto name = text.substr(1, opening - 1);
    const auto end =
        opening != npos && (name.empty() || is_function(name)) ? closing(text, opening) : npos;
    std::optional<std::string> value;
    if (end != npos) {
      const auto inside = text.substr(opening + 1, end - opening - 1);
      value = name.empty() ? reference(inside)
                           : std::optional(call_function(*this, name, expand(inside)));
    }
    result += value.value_or("$");
    text.remove_prefix(value ? end + 1 : 1);
    if (result.size() > longest_value || ++steps_ > most_steps)
      throw invalid_input("its macros come to more than 16 MiB, or a million steps; simplify them");
  }
  result += text;
}

std::string macros::expand(std::string_view text) const {
  if (text.find('$') == npos) return std::string(text);
  if (depth_ == 0) steps_ = 0;
  if (depth_ == deepest_nesting) {
    throw invalid_input(
        fmt::format("{} is defined by way of itself, or more than {} macros deep; break the circle",
                    in_quotes(text), deepest_nesting));
  }
  const std::unique_ptr<int, void (*)(int*)> level(&++depth_, [](int* depth) { --*depth; });
  std::string result;
  expand_into(result, text);
  return result;
}

double number_in(const std::string& text) {
  if (const auto plain = formats::real_within(formats::trimmed(text), -1e300, 1e300)) return *plain;
  try {
    if (const auto number = evaluated(text).as_number(); number && std::isfinite(*number))
      return *number;
  } catch (const classad::syntax_error&) {
    throw invalid_input(in_quotes(text) + " is neither a number nor an expression");
  }
  throw invalid_input(in_quotes(text) + " does not come to a number");
}

std::int64_t integer_in(const std::string& text, std::int64_t least, std::int64_t most) {
  const double number = std::trunc(number_in(text));
  if (number < static_cast<double>(least) || number > static_cast<double>(most)) {
    throw invalid_input(
        fmt::format("{} is out of range; write {} to {}", in_quotes(text), least, most));
  }
  return static_cast<std::int64_t>(number);
}

bool truth_in(const std::string& text) {
  const auto word = lower_case(formats::trimmed(text));
  if (word == "true" || word == "yes" || word == "t" || word == "y") return true;
  if (word == "false" || word == "no" || word == "f" || word == "n" || word.empty()) return false;
  try {
    return number_in(text) != 0;
  } catch (const invalid_input&) {
    throw invalid_input(in_quotes(text) + " is neither true nor false");
  }
}

}  // namespace faust::condor
