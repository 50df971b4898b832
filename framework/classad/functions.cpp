#include "framework/classad/functions.hpp"

#include <fmt/core.h>

#include "framework/classad/conversions.hpp"
#include "framework/classad/letters.hpp"
#include "framework/formats/text.hpp"

namespace faust::classad {
namespace {

auto all_families() {
  return std::array{type_functions(),        number_functions(),     string_functions(),
                    string_list_functions(), list_functions(),       pattern_functions(),
                    time_functions(),        expression_functions(), job_functions()};
}

struct signature {
  explicit signature(const function& callee)
      : letters(callee.parameters),
        undefined_outweighs(letters.starts_with('?')),
        repeats(letters.ends_with('*')) {
    letters.remove_prefix(undefined_outweighs ? 1 : 0);
    letters.remove_suffix(repeats ? 1 : 0);
    least = std::min(letters.find('|'), letters.size());
    most = repeats ? never : letters.size() - (least < letters.size() ? 1 : 0);
  }

  char operator[](std::size_t position) const {
    return letters[std::min(position < least ? position : position + 1, letters.size() - 1)];
  }

  std::string_view letters;
  bool undefined_outweighs;
  bool repeats;
  std::size_t least;
  std::size_t most;
};

[[gnu::noinline]] value unknown(evaluator& run, const std::string& name) {
  run.spend(1000 + name.size());  // for the hint
  std::vector<std::string_view> names;
  for (const auto family : all_families())
    for (const auto& each : family) names.push_back(each.name);
  return value::error("unknown function " + formats::in_quotes(name) +
                      formats::spelling_hint(std::string_view(name).substr(0, 40), names));
}

[[gnu::noinline]] value miscounted(const call& made) {
  const signature takes(*made.source.callee);
  const auto range = takes.least == takes.most ? "" : fmt::format("{} to ", takes.least);
  return made.failure(fmt::format("takes {}{}, not {}", range,
                                  formats::counted(static_cast<long long>(takes.most), "argument"),
                                  made.source.operands.size()));
}

/// The result, if the arguments settle it before the function is asked.
[[gnu::noinline]] std::optional<value> forgone(const call& made) {
  const signature takes(*made.source.callee);
  std::optional<value> result;
  for (std::size_t n = 0; n < made.size(); ++n) {
    if (takes[n] == 'a' || takes[n] == 'e') continue;
    const bool undefined = made[n].is(value_kind::undefined) && takes[n] == lower(takes[n]);
    const bool error = made[n].is(value_kind::error);
    if (takes.undefined_outweighs ? undefined : error) return made[n];
    if (undefined || error) result = made[n];
  }
  for (std::size_t n = 0; n < made.size() && !result; ++n) {
    const char wanted = lower(takes[n]);
    const value& given = made[n];
    if (wanted == 's' && !given.is(value_kind::string)) return made.refusal(given, "a string");
    if (wanted == 'i' && !given.is(value_kind::integer)) return made.refusal(given, "an integer");
    if (wanted == 'l' && !given.is(value_kind::list)) return made.refusal(given, "a list");
    if (wanted == 'v' && given.is(value_kind::undefined)) return made.refusal(given, "a value");
  }
  return result;
}

}  // namespace

std::string call::as_text(const value& argument) const {
  std::string converted;
  run.append(converted, to_text(argument));
  if (!argument.is(value_kind::string)) run.spend(converted.size() / 2);
  return converted;
}

value call::failure(std::string_view problem) const {
  run.spend(10);
  return value::error(fmt::format("{}(): {}", source.callee->name, problem));
}

value call::refusal(const value& given, std::string_view wanted) const {
  if (given.is(value_kind::error)) return given;
  return failure(fmt::format("needs {}, not {}", wanted, described(given)));
}

const function* function_named(std::string_view name) {
  for (const auto family : all_families()) {
    for (const auto& each : family)
      if (same_folded(each.name, name)) return &each;
  }
  return nullptr;
}

value call_function(evaluator& run, const node& source, const scope& where) {
  if (source.callee == nullptr) return unknown(run, source.name);
  const evaluator::descent deeper(run, 1);
  const signature takes(*source.callee);
  const auto count = source.operands.size();
  call made{run, source, where, {}};
  if (count < takes.least || count > takes.most) return miscounted(made);
  run.spend(count);
  made.arguments.resize(count);
  for (std::size_t n = 0; n < count; ++n) {
    if (takes[n] != 'e') made.arguments[n] = run.evaluate(made.unevaluated(n), where);
    run.spend_on(made[n]);
  }
  if (auto result = forgone(made)) return std::move(*result);
  return source.callee->body(made);
}

}  // namespace faust::classad
