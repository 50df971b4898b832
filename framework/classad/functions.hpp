#pragma once

#include <span>

#include "framework/classad/evaluator.hpp"

namespace faust::classad {

/// A call whose arguments have been evaluated and checked, as the function's parameters ask.
struct call {
  evaluator& run;
  const node& source;
  const scope& where;
  std::vector<value> arguments;

  [[nodiscard]] std::size_t size() const { return arguments.size(); }
  const value& operator[](std::size_t position) const { return arguments[position]; }
  /// Of a string parameter.
  [[nodiscard]] std::string_view text(std::size_t position, std::string_view if_absent = {}) const {
    return position < size() ? arguments[position].bytes() : if_absent;
  }
  [[nodiscard]] const node& unevaluated(std::size_t position) const {
    return source.operands[position].root();
  }

  /// As the function string(), within the limits.
  [[nodiscard]] std::string as_text(const value& argument) const;

  /// An error whose reason names the function.
  [[nodiscard]] value failure(std::string_view problem) const;
  /// The error for an argument, or an element of one, that is of no use.
  [[nodiscard]] value refusal(const value& given, std::string_view wanted) const;
};

struct function {
  std::string_view name;
  /// A letter each. Those after `|` are optional, and `*` repeats the last.
  ///   s i l v  a string, an integer, a list, any value; undefined and error are passed on
  ///   S I L V  the same, but undefined is an error
  ///   a        anything, undefined and error too
  ///   e        an expression, not evaluated
  /// An error outweighs an undefined argument, unless the letters follow a `?`.
  std::string_view parameters;
  value (*body)(const call&);
  /// With fewer arguments than this, the result may change from one evaluation to the next.
  std::size_t steady_from = 0;
};

inline constexpr std::size_t never = SIZE_MAX;

/// Null if there is none.
const function* function_named(std::string_view name);
value call_function(evaluator& run, const node& source, const scope& where);

std::span<const function> type_functions();
std::span<const function> number_functions();
std::span<const function> string_functions();
std::span<const function> string_list_functions();
std::span<const function> list_functions();
std::span<const function> pattern_functions();
std::span<const function> time_functions();
std::span<const function> expression_functions();
std::span<const function> job_functions();

}  // namespace faust::classad
