#include "framework/classad/functions/string_lists.hpp"

#include <bitset>
#include <set>

#include "framework/classad/conversions.hpp"
#include "framework/classad/functions/summary.hpp"
#include "framework/classad/letters.hpp"

namespace faust::classad {
namespace {

using kind = value_kind;

/// Visits every piece, the empty ones too, with the delimiter after it, or 0 for the last.
template <class Visit>
void for_each_piece(std::string_view text, std::string_view delimiters, Visit visit) {
  std::bitset<256> delimits;
  for (const char c : delimiters) delimits.set(static_cast<unsigned char>(c));
  std::size_t start = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!delimits[static_cast<unsigned char>(text[at])]) continue;
    visit(text.substr(start, at - start), text[at]);
    start = at + 1;
  }
  visit(text.substr(start), '\0');
}

// Only a repeat of one delimiter, other than a blank, makes an empty element.
value split(const call& given) {
  std::vector<value> pieces;
  char last_mark = ' ';
  for_each_piece(given.text(0), given.text(1, ", \t"), [&](std::string_view piece, char mark) {
    if (!piece.empty() || (mark == last_mark && !is_blank(mark))) given.run.append(pieces, piece);
    if (!is_blank(mark)) last_mark = mark;
  });
  return value::list(std::move(pieces));
}

/// Undefined counts as an empty list.
std::vector<std::string_view> items_of(const call& given, std::size_t list,
                                       std::size_t delimiters) {
  if (given[list].is(kind::undefined)) return {};
  const bool usual = delimiters >= given.size() || given[delimiters].is(kind::undefined);
  return string_list_items(given.run, given.text(list),
                           usual ? usual_delimiters : given.text(delimiters));
}

value count_items(const call& given) {
  return value::integer(static_cast<std::int64_t>(items_of(given, 0, 1).size()));
}

template <summary Wanted>
value summarise_items(const call& given) {
  std::vector<value> numbers;
  for (const auto item : items_of(given, 0, 1)) {
    const bool is_whole = item.find_first_not_of("+-0123456789") == std::string_view::npos;
    const value text = given.run.string(item);
    given.run.append(numbers, is_whole ? to_integer(text) : to_real(text));
  }
  value result = summarise(given, Wanted, numbers);
  if (numbers.empty()) return to_real(result);
  // HTCondor makes the average of integers an integer. Here it is one only if nothing is lost.
  const auto is_integer = [](const value& number) { return number.is(kind::integer); };
  value whole = to_integer(result);
  const bool exact = whole.as_number() == result.as_number();
  return exact && std::ranges::all_of(numbers, is_integer) ? whole : result;
}

/// The result, if the arguments are not strings or undefined, or if both lists are undefined.
std::optional<value> forgone_for_sets(const call& given) {
  for (const auto& argument : given.arguments) {
    if (!argument.is(kind::string) && !argument.is(kind::undefined))
      return given.refusal(argument, "a string");
  }
  if (given[0].is(kind::undefined) && given[1].is(kind::undefined)) return value();
  return std::nullopt;
}

template <class Order>
std::size_t count_in_second_list(const call& given, const std::vector<std::string_view>& sought) {
  const auto items = items_of(given, 1, 2);
  given.run.spend(4 * (items.size() + sought.size()));
  const std::set<std::string_view, Order> present(items.begin(), items.end());
  return static_cast<std::size_t>(
      std::ranges::count_if(sought, [&](std::string_view each) { return present.contains(each); }));
}

template <class Order>
value has_item(const call& given) {
  if (auto result = forgone_for_sets(given)) return *result;
  if (given[0].is(kind::undefined)) return value::boolean(false);
  return value::boolean(std::ranges::any_of(items_of(given, 1, 2), [&](std::string_view item) {
    return !Order()(item, given.text(0)) && !Order()(given.text(0), item);
  }));
}

template <class Order>
value is_subset(const call& given) {
  if (auto result = forgone_for_sets(given)) return *result;
  const auto sought = items_of(given, 0, 2);
  return value::boolean(count_in_second_list<Order>(given, sought) == sought.size());
}

value intersect(const call& given) {
  return value::boolean(count_in_second_list<std::less<>>(given, items_of(given, 0, 2)) > 0);
}

constexpr auto table = std::to_array<function>({
    {"split", "S|S", split},
    {"stringListSize", "S|S", count_items},
    {"stringListSum", "S|S", summarise_items<summary::sum>},
    {"stringListAvg", "S|S", summarise_items<summary::average>},
    {"stringListMin", "S|S", summarise_items<summary::least>},
    {"stringListMax", "S|S", summarise_items<summary::greatest>},
    {"stringListMember", "aa|a", has_item<std::less<>>},
    {"stringListIMember", "aa|a", has_item<folded_order>},
    {"stringListSubsetMatch", "aa|a", is_subset<std::less<>>},
    {"stringListISubsetMatch", "aa|a", is_subset<folded_order>},
    {"stringListsIntersect", "ss|s", intersect},
});

}  // namespace

std::vector<std::string_view> string_list_items(budget& work, std::string_view list,
                                                std::string_view delimiters) {
  std::vector<std::string_view> items;
  for_each_piece(list, delimiters, [&](std::string_view piece, char /*delimiter*/) {
    work.spend(1);
    const auto first = piece.find_first_not_of(blanks);
    if (first != std::string_view::npos)
      items.push_back(piece.substr(first, piece.find_last_not_of(blanks) + 1 - first));
  });
  return items;
}

std::span<const function> string_list_functions() { return table; }

}  // namespace faust::classad
