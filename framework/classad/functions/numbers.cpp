#include <unistd.h>

#include <cmath>

#include "framework/classad/conversions.hpp"
#include "framework/classad/functions.hpp"

namespace faust::classad {
namespace {

using kind = value_kind;

value rounded(const value& number, double (*to_whole)(double)) {
  if (number.is(kind::integer)) return number;
  const value real = to_real(number);
  return real.is(kind::real) ? truncated(to_whole(real.fractional())) : real;
}

value round_down(const call& given) { return rounded(given[0], std::floor); }

value round_up(const call& given) { return rounded(given[0], std::ceil); }

value round_to_even(const call& given) { return rounded(given[0], std::nearbyint); }

value power(const call& given) {
  if (given[0].is(kind::integer) && given[1].is(kind::integer) && given[1].whole() >= 0) {
    std::uint64_t product = 1;
    auto square = static_cast<std::uint64_t>(given[0].whole());
    for (auto exponent = given[1].whole(); exponent > 0; exponent /= 2, square *= square)
      if (exponent % 2 == 1) product *= square;
    return value::integer(static_cast<std::int64_t>(product));
  }
  value base = to_real(given[0]);
  value exponent = to_real(given[1]);
  if (!base.is(kind::real)) return base;
  if (!exponent.is(kind::real)) return exponent;
  return value::real(std::pow(base.fractional(), exponent.fractional()));
}

value next_multiple(const value& number, const value& step) {
  value size = to_real(step);
  if (!size.is(kind::real)) return size;
  if (std::abs(size.fractional()) <= 1e-8) return number;
  if (!number.is(kind::integer) || !step.is(kind::integer)) {
    const double quotient = to_real(number).fractional() / size.fractional();
    return value::real(std::ceil(quotient) * size.fractional());
  }
  const auto rest = step.whole() == -1 ? 0 : number.whole() % step.whole();
  const bool short_of_it = rest != 0 && (rest < 0) == (step.whole() < 0);
  return value::integer(
      static_cast<std::int64_t>(static_cast<std::uint64_t>(number.whole() - rest) +
                                static_cast<std::uint64_t>(short_of_it ? step.whole() : 0)));
}

value quantize(const call& given) {
  const evaluator::descent deeper(given.run, 2);
  value least = to_real(given[0]);
  if (!least.is(kind::real)) return least;
  if (!given[1].is(kind::list)) return next_multiple(given[0], given[1]);
  value step = value::integer(0);
  for (std::size_t n = 0; n < given[1].contents().list_size(); ++n) {
    step = given.run.item(given[1], n);
    const value size = to_real(step);
    if (!size.is(kind::real)) return given.refusal(step, "numbers");
    if (size.fractional() >= least.fractional()) return step;
  }
  return next_multiple(given[0], step);
}

value draw(const call& given) {
  const value end = given.size() > 0 ? given[0] : value::real(1);
  if (!end.is(kind::integer) && !end.is(kind::real)) return given.refusal(end, "a number");
  if (!(end.as_number() > 0.0)) return given.failure("needs a number above 0");
  given.run.spend(50);
  std::uint64_t bits = 0;
  if (getentropy(&bits, sizeof bits) != 0) return given.failure("the system has no randomness");
  if (end.is(kind::integer))
    return value::integer(static_cast<std::int64_t>(bits / 2) % end.whole());
  return value::real(std::ldexp(static_cast<double>(bits >> 11U), -53) * end.fractional());
}

constexpr auto table = std::to_array<function>({
    {"floor", "V", round_down},
    {"ceiling", "V", round_up},
    {"ceil", "V", round_up},
    {"round", "V", round_to_even},
    {"pow", "VV", power},
    {"quantize", "VV", quantize},
    {"random", "|V", draw, never},
});

}  // namespace

std::span<const function> number_functions() { return table; }

}  // namespace faust::classad
