#include "framework/classad/conversions.hpp"
#include "framework/classad/functions.hpp"
#include "framework/classad/letters.hpp"

namespace faust::classad {
namespace {

template <value_kind Kind>
value is(const call& given) {
  return value::boolean(given[0].is(Kind));
}

value as_integer(const call& given) { return to_integer(given[0]); }

value as_real(const call& given) { return to_real(given[0]); }

value as_string(const call& given) { return value::string(given.as_text(given[0])); }

value as_boolean(const call& given) {
  const value& from = given[0];
  if (from.as_number()) return value::boolean(from.is_true());
  if (from.is(value_kind::relative_time)) return value::boolean(from.fractional() != 0);
  if (!from.is(value_kind::string)) return given.refusal(from, "a number or a string");
  if (same_folded(from.bytes(), "true")) return value::boolean(true);
  return same_folded(from.bytes(), "false") ? value::boolean(false) : value();
}

constexpr auto table = std::to_array<function>({
    {"isUndefined", "a", is<value_kind::undefined>},
    {"isError", "a", is<value_kind::error>},
    {"isBoolean", "a", is<value_kind::boolean>},
    {"isInteger", "a", is<value_kind::integer>},
    {"isReal", "a", is<value_kind::real>},
    {"isString", "a", is<value_kind::string>},
    {"isList", "a", is<value_kind::list>},
    {"isClassAd", "a", is<value_kind::ad>},
    {"isAbstime", "a", is<value_kind::absolute_time>},
    {"isReltime", "a", is<value_kind::relative_time>},
    {"int", "v", as_integer},
    {"real", "v", as_real},
    {"string", "v", as_string},
    {"bool", "v", as_boolean},
});

}  // namespace

std::span<const function> type_functions() { return table; }

}  // namespace faust::classad
