#include "framework/classad/functions/string_lists.hpp"
#include "framework/classad/letters.hpp"
#include "framework/classad/pattern.hpp"

namespace faust::classad {
namespace {

using kind = value_kind;

value matches(const call& given) {
  return pattern(given.run, given.text(0), given.text(2)).search(given.text(1));
}

value matches_element(const call& given) {
  const evaluator::descent deeper(given.run, 2);
  pattern sought(given.run, given.text(0), given.text(2));
  value otherwise = value::boolean(false);
  for (std::size_t n = 0; n < given[1].contents().list_size(); ++n) {
    const value element = given.run.item(given[1], n);
    if (element.is(kind::undefined)) {
      otherwise = element;
      continue;
    }
    if (!element.is(kind::string)) return given.refusal(element, "strings");
    value found = sought.search(element.bytes());
    if (found.is(kind::error) || found.is_true()) return found;
  }
  return otherwise;
}

value matches_item(const call& given) {
  pattern sought(given.run, given.text(0), given.text(3));
  value found;
  for (const auto item :
       string_list_items(given.run, given.text(1), given.text(2, usual_delimiters))) {
    found = sought.search(item);
    if (found.is(kind::error) || found.is_true()) break;
  }
  return found;
}

/// Fails if the substitute names a group that the match lacks.
bool expand(budget& work, std::string_view substitute, const pattern& match, std::string& text) {
  for (;;) {
    const auto backslash = substitute.find('\\');
    work.append(text, substitute.substr(0, backslash));
    if (backslash == std::string_view::npos) return true;
    substitute.remove_prefix(backslash + 1);
    if (substitute.empty() || !is_digit(substitute[0])) {
      work.append(text, "\\");
      continue;
    }
    const auto number = static_cast<std::size_t>(substitute[0] - '0');
    if (number >= match.group_count()) return false;
    work.append(text, match.group(number));
    substitute.remove_prefix(1);
  }
}

template <bool KeepsTheRest, bool Everywhere>
value substitute(const call& given) {
  const bool keeps_the_rest = KeepsTheRest || has_option(given.text(3), 'f');
  const bool everywhere = Everywhere || has_option(given.text(3), 'g');
  const auto subject = given.text(1);
  pattern sought(given.run, given.text(0), given.text(3));
  std::string text;
  std::size_t copied = 0;
  for (std::size_t from = 0; from <= subject.size();) {
    value found = sought.search(subject, from);
    if (found.is(kind::error)) return found;
    if (!found.is_true()) break;
    const auto match = sought.group(0);
    const auto start = static_cast<std::size_t>(match.data() - subject.data());
    if (keeps_the_rest) given.run.append(text, subject.substr(copied, start - copied));
    if (!expand(given.run, given.text(2), sought, text))
      return given.failure("the substitute names a group that did not match");
    copied = start + match.size();
    from = copied + (match.empty() ? 1 : 0);
    if (!everywhere) break;
  }
  if (keeps_the_rest) given.run.append(text, subject.substr(copied));
  return value::string(std::move(text));
}

constexpr auto table = std::to_array<function>({
    {"regexp", "ss|s", matches},
    {"regexpMember", "sl|s", matches_element},
    {"stringList_regexpMember", "SS|SS", matches_item},
    {"regexps", "sss|s", substitute<false, false>},
    {"replace", "sss|s", substitute<true, false>},
    {"replaceAll", "sss|s", substitute<true, true>},
});

}  // namespace

std::span<const function> pattern_functions() { return table; }

}  // namespace faust::classad
