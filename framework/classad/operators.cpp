#include "framework/classad/operators.hpp"

#include <cmath>
#include <limits>

#include "framework/classad/conversions.hpp"
#include "framework/classad/letters.hpp"
#include "framework/classad/times.hpp"

namespace faust::classad {
namespace {

using enum operation;
using kind = value_kind;

bool is_whole(const value& operand) {
  return operand.is(kind::integer) || operand.is(kind::boolean);
}

value misapplied(operation which, const std::string& operands) {
  return value::error(std::string(syntax_of(which).symbol) + " does not apply to " + operands);
}

value misapplied(operation which, const value& left, const value& right) {
  return misapplied(which, described(left) + " and " + described(right));
}

value wrapped(std::uint64_t bits) { return value::integer(static_cast<std::int64_t>(bits)); }

value logic(operation which, const value& left, const value& right) {
  value first = as_condition(left);
  if (decides_alone(which, first)) return first;
  value second = as_condition(right);
  return first.is(kind::boolean) || decides_alone(which, second) ? second : first;
}

value identity(operation which, const value& left, const value& right) {
  const auto answer = [&](bool same) { return value::boolean(same == (which == identical)); };
  if (left.kind() != right.kind()) return answer(false);
  switch (left.kind()) {
    case kind::list:
    case kind::ad:
      return misapplied(which, left, right);
    case kind::string:
      return answer(left.bytes() == right.bytes());
    case kind::real:
    case kind::relative_time:
      return answer(left.fractional() == right.fractional());
    default:
      return answer(left.whole() == right.whole() && left.zone() == right.zone());
  }
}

template <class Number>
value compared(operation which, Number left, Number right) {
  switch (which) {
    case equal:
      return value::boolean(left == right);
    case unequal:
      return value::boolean(left != right);
    case less:
      return value::boolean(left < right);
    case at_most:
      return value::boolean(left <= right);
    case greater:
      return value::boolean(left > right);
    default:
      return value::boolean(left >= right);
  }
}

value comparison(operation which, const value& left, const value& right) {
  const auto both = [&](kind wanted) { return left.is(wanted) && right.is(wanted); };
  if ((is_whole(left) && is_whole(right)) || both(kind::absolute_time))
    return compared(which, left.whole(), right.whole());
  if (both(kind::string)) return compared(which, compare_folded(left.bytes(), right.bytes()), 0);
  if (both(kind::relative_time)) return compared(which, left.fractional(), right.fractional());
  const auto first = left.as_number();
  const auto second = right.as_number();
  return first && second ? compared(which, *first, *second) : misapplied(which, left, right);
}

value bitwise(operation which, const value& left, const value& right) {
  if (!left.is(kind::integer) || !right.is(kind::integer)) return misapplied(which, left, right);
  const auto bits = static_cast<std::uint64_t>(left.whole());
  const auto other = static_cast<std::uint64_t>(right.whole());
  const auto places = other % 64;
  switch (which) {
    case bit_or:
      return wrapped(bits | other);
    case bit_xor:
      return wrapped(bits ^ other);
    case bit_and:
      return wrapped(bits & other);
    case shift_left:
      return wrapped(bits << places);
    case shift_right:
      return value::integer(left.whole() >> (left.whole() < 0
                                                 ? std::clamp<std::int64_t>(right.whole(), 0, 63)
                                                 : static_cast<std::int64_t>(places)));
    default:
      return wrapped(bits >> places);
  }
}

value integer_arithmetic(operation which, std::int64_t left, std::int64_t right) {
  using bounds = std::numeric_limits<std::int64_t>;
  const auto first = static_cast<std::uint64_t>(left);
  const auto second = static_cast<std::uint64_t>(right);
  if (which == plus) return wrapped(first + second);
  if (which == minus) return wrapped(first - second);
  if (which == times) return wrapped(first * second);
  if (right == 0) return value::error("division by zero");
  if (left == bounds::min() && right == -1)
    return value::integer(which == divide ? bounds::max() : 0);
  return value::integer(which == divide ? left / right : left % right);
}

// As in HTCondor, only positive infinity is an error: -1.0 / 0 and 0.0 / 0 are reals.
value real_arithmetic(operation which, double left, double right) {
  double result = left / right;
  if (which == plus) result = left + right;
  if (which == minus) result = left - right;
  if (which == times) result = left * right;
  if (result != HUGE_VAL) return value::real(result);
  return value::error(which == divide && right == 0 ? "division by zero"
                                                    : "the result is too large for a real");
}

value time_arithmetic(operation which, const value& left, const value& right) {
  const auto are = [&](kind first, kind second) { return left.is(first) && right.is(second); };
  const double sign = which == minus ? -1 : 1;
  if (which == plus || which == minus) {
    if (are(kind::relative_time, kind::relative_time))
      return duration(left.fractional() + sign * right.fractional());
    if (are(kind::absolute_time, kind::relative_time)) {
      return instant(static_cast<double>(left.whole()) + sign * std::trunc(right.fractional()),
                     left.zone());
    }
  }
  if (which == minus && are(kind::absolute_time, kind::absolute_time))
    return duration(static_cast<double>(left.whole() - right.whole()));
  if (const auto factor = right.as_number(); factor && left.is(kind::relative_time)) {
    if (which == times) return duration(left.fractional() * *factor);
    if (which == divide) return duration(left.fractional() / *factor);
  }
  const bool commutes = (which == plus && are(kind::relative_time, kind::absolute_time)) ||
                        (which == times && left.as_number() && right.is(kind::relative_time));
  return commutes ? time_arithmetic(which, right, left) : misapplied(which, left, right);
}

value arithmetic(operation which, const value& left, const value& right) {
  if (is_whole(left) && is_whole(right))
    return integer_arithmetic(which, left.whole(), right.whole());
  const auto first = left.as_number();
  const auto second = right.as_number();
  if (first && second && which != operation::remainder)
    return real_arithmetic(which, *first, *second);
  return time_arithmetic(which, left, right);
}

}  // namespace

value as_condition(const value& operand) {
  if (operand.is(kind::undefined) || operand.is(kind::error)) return operand;
  if (operand.as_number()) return value::boolean(operand.is_true());
  return value::error(described(operand) + " is neither true nor false");
}

value apply(operation prefix, const value& operand) {
  if (operand.is(kind::undefined) || operand.is(kind::error)) return operand;
  if (prefix == logical_not && operand.as_number()) return value::boolean(!operand.is_true());
  if (prefix == bit_not && operand.is(kind::integer)) return value::integer(~operand.whole());
  if (prefix == plus && (operand.is(kind::integer) || operand.is(kind::real) ||
                         operand.is(kind::relative_time) || operand.is(kind::absolute_time)))
    return operand;
  if (prefix == minus) {
    if (operand.is(kind::integer)) return integer_arithmetic(minus, 0, operand.whole());
    if (operand.is(kind::real)) return value::real(-operand.fractional());
    if (operand.is(kind::relative_time)) return duration(-operand.fractional());
  }
  return misapplied(prefix, described(operand));
}

bool decides_alone(operation infix, const value& left) {
  if (left.is(kind::undefined)) return false;
  if (infix != logical_and && infix != logical_or) return infix == otherwise;
  return !left.as_number() || left.is_true() == (infix == logical_or);
}

value apply(operation infix, const value& left, const value& right) {
  if (infix == otherwise) return left.is(kind::undefined) ? right : left;
  if (infix == logical_and || infix == logical_or) return logic(infix, left, right);
  if (infix == identical || infix == distinct) return identity(infix, left, right);
  if (left.is(kind::error)) return left;
  if (right.is(kind::error)) return right;
  if (left.is(kind::undefined) || right.is(kind::undefined)) return {};
  if (infix >= plus) return arithmetic(infix, left, right);
  if (infix >= equal && infix <= at_least) return comparison(infix, left, right);
  return bitwise(infix, left, right);
}

}  // namespace faust::classad
