#include "framework/classad/functions/summary.hpp"
#include "framework/classad/operators.hpp"

namespace faust::classad {
namespace {

using kind = value_kind;

bool is_collection(const value& what) { return what.is(kind::list) || what.is(kind::ad); }

value size_of(const call& given) {
  const value& whole = given[0];
  const auto count = [](std::size_t size) {
    return value::integer(static_cast<std::int64_t>(size));
  };
  if (whole.is(kind::string)) return count(whole.bytes().size());
  if (whole.is(kind::list)) return count(whole.contents().list_size());
  if (whole.is(kind::ad)) return count(whole.contents().where->attributes->attributes().size());
  return given.refusal(whole, "a string, a list or an ad");
}

template <operation Test>
value has_member(const call& given) {
  if (is_collection(given[0])) return given.refusal(given[0], "a single value");
  const evaluator::descent deeper(given.run, 1);
  for (std::size_t n = 0; n < given[1].contents().list_size(); ++n) {
    if (apply(Test, given.run.item(given[1], n), given[0]).is_true()) return value::boolean(true);
  }
  return value::boolean(false);
}

std::optional<operation> comparison_named(std::string_view symbol) {
  using enum operation;
  if (symbol == "is") return identical;
  if (symbol == "isnt") return distinct;
  for (const auto each : {less, at_most, equal, unequal, at_least, greater})
    if (syntax_of(each).symbol == symbol) return each;
  return std::nullopt;
}

template <bool All>
value compare_each(const call& given) {
  const auto test = comparison_named(given.text(0));
  if (!test) return given.failure("the operator must be <, <=, ==, !=, >=, >, is or isnt");
  if (given[1].is(kind::undefined)) return given[1];
  if (!given[1].is(kind::list)) return given.refusal(given[1], "a list");
  const evaluator::descent deeper(given.run, 1);
  for (std::size_t n = 0; n < given[1].contents().list_size(); ++n) {
    value holds = apply(*test, given.run.item(given[1], n), given[2]);
    if (holds.is(kind::error)) return holds;
    if (holds.is(kind::undefined)) return value::boolean(false);
    if (holds.is_true() != All) return holds;
  }
  return value::boolean(All);
}

template <summary Wanted>
value summarise_list(const call& given) {
  const evaluator::descent deeper(given.run, 1);
  std::vector<value> numbers;
  for (std::size_t n = 0; n < given[0].contents().list_size(); ++n)
    given.run.append(numbers, given.run.item(given[0], n));
  return summarise(given, Wanted, numbers);
}

value extreme_of(operation beats, const value& best, const value& next) {
  const value& winner = apply(beats, next, best).is_true() ? next : best;
  if (best.is(kind::real) || next.is(kind::real))
    return value::real(winner.as_number().value_or(0));
  return value::integer(winner.whole());
}

constexpr auto table = std::to_array<function>({
    {"size", "v", size_of},
    {"member", "?vl", has_member<operation::equal>},
    {"identicalMember", "al", has_member<operation::identical>},
    {"anyCompare", "saa", compare_each<false>},
    {"allCompare", "saa", compare_each<true>},
    {"sum", "l", summarise_list<summary::sum>},
    {"avg", "l", summarise_list<summary::average>},
    {"min", "l", summarise_list<summary::least>},
    {"max", "l", summarise_list<summary::greatest>},
});

}  // namespace

[[gnu::noinline]] value summarise(const call& given, summary wanted,
                                  const std::vector<value>& numbers) {
  const bool adds = wanted == summary::sum || wanted == summary::average;
  const auto beats = wanted == summary::least ? operation::less : operation::greater;
  value result = adds ? value::integer(0) : value();
  double count = 0;
  for (const auto& number : numbers) {
    if (number.is(kind::undefined)) continue;
    if (!number.as_number()) return given.refusal(number, "numbers");
    if (++count == 1) {
      result = number;
    } else {
      result = adds ? apply(operation::plus, result, number) : extreme_of(beats, result, number);
    }
  }
  if (wanted != summary::average || count == 0) return result;
  return apply(operation::divide, result, value::real(count));
}

std::span<const function> list_functions() { return table; }

}  // namespace faust::classad
