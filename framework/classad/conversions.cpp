#include "framework/classad/conversions.hpp"

#include <charconv>
#include <clocale>
#include <cmath>
#include <cstdlib>

#include "framework/classad/times.hpp"
#include "framework/classad/unparser.hpp"
#include "framework/formats/text.hpp"

namespace faust::classad {

std::optional<double> leading_number(const std::string& text) {
  static auto* const c_locale = newlocale(LC_NUMERIC_MASK, "C", nullptr);
  char* end = nullptr;
  const double number = strtod_l(text.c_str(), &end, c_locale);
  return end == text.c_str() ? std::nullopt : std::optional(number);
}

value to_real(const value& from) {
  if (from.is(value_kind::undefined) || from.is(value_kind::error)) return from;
  if (const auto number = from.as_number()) return value::real(*number);
  if (from.is(value_kind::absolute_time)) return value::real(static_cast<double>(from.whole()));
  if (from.is(value_kind::relative_time)) return value::real(std::trunc(from.fractional()));
  if (!from.is(value_kind::string)) return value::error(described(from) + " is not a number");
  if (const auto number = leading_number(from.bytes())) return value::real(*number);
  return value::error(formats::in_quotes(from.bytes()) + " is not a number");
}

value to_integer(const value& from) {
  if (from.is(value_kind::integer)) return from;
  if (from.is(value_kind::string)) {
    // A double would lose the last digits of a large integer.
    const char* end = from.bytes().data() + from.bytes().size();
    std::int64_t whole = 0;
    const auto read = std::from_chars(from.bytes().data(), end, whole);
    if (read.ec == std::errc() && read.ptr == end) return value::integer(whole);
  }
  const value number = to_real(from);
  return number.is(value_kind::real) ? truncated(number.fractional()) : number;
}

value truncated(double number) {
  if (number >= -0x1p63 && number < 0x1p63)
    return value::integer(static_cast<std::int64_t>(number));
  return value::error(value::real(number).text() + " does not fit a 64-bit integer");
}

std::string to_text(const value& from) {
  if (from.is(value_kind::string)) return from.bytes();
  if (from.is(value_kind::absolute_time) || from.is(value_kind::relative_time))
    return time_text(from);
  return unparsed(from, dialect::htcondor);
}

std::string described(const value& what) {
  const std::string name(name_of(what.kind()));
  if (what.is(value_kind::undefined)) return "undefined";
  return (name.find_first_of("aei") == 0 ? "an " : "a ") + name;
}

}  // namespace faust::classad
