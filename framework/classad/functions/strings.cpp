#include <cstring>

#include "framework/classad/functions.hpp"
#include "framework/classad/letters.hpp"

namespace faust::classad {
namespace {

using kind = value_kind;

value concatenate(const call& given) {
  std::string text;
  for (const auto& piece : given.arguments) {
    if (piece.is(kind::undefined) || piece.is(kind::error)) return piece;
    given.run.append(text, given.as_text(piece));
  }
  return value::string(std::move(text));
}

// Undefined pieces are left out, and so is the separator after empty pieces at the start.
[[gnu::noinline]] value joined(const call& given, const value& separator,
                               std::span<const value> pieces) {
  if (separator.is(kind::error)) return separator;
  const auto between = separator.is(kind::undefined) ? "" : given.as_text(separator);
  std::string text;
  bool any_defined = pieces.empty();
  for (const auto& piece : pieces) {
    if (piece.is(kind::error)) return piece;
    if (piece.is(kind::undefined)) continue;
    if (!text.empty()) given.run.append(text, between);
    given.run.append(text, given.as_text(piece));
    any_defined = true;
  }
  return any_defined ? value::string(std::move(text)) : value();
}

value join(const call& given) {
  if (given.size() == 0) return value::string("");
  const value& last = given.arguments.back();
  if (given.size() == 1 && last.is(kind::undefined)) return last;
  if (given.size() > 2 || !last.is(kind::list))
    return joined(given, given[0], std::span(given.arguments).subspan(1));
  const evaluator::descent deeper(given.run, 2);
  std::vector<value> pieces;
  for (std::size_t n = 0; n < last.contents().list_size(); ++n)
    given.run.append(pieces, given.run.item(last, n));
  return joined(given, given.size() == 2 ? given[0] : value(), pieces);
}

value substring(const call& given) {
  const auto text = given.text(0);
  const auto size = static_cast<std::int64_t>(text.size());
  const auto offset = given[1].whole();
  const auto start = std::clamp<std::int64_t>(offset < 0 ? size + offset : offset, 0, size);
  auto length = given.size() > 2 ? given[2].whole() : size;
  if (length < 0) length = std::max<std::int64_t>(size - start + length, 0);
  return given.run.string(
      text.substr(static_cast<std::size_t>(start), static_cast<std::size_t>(length)));
}

template <char (*Change)(char)>
value change_case(const call& given) {
  auto text = given.as_text(given[0]);
  for (char& c : text) c = Change(c);
  return value::string(std::move(text));
}

value sign_of(int order) { return value::integer(std::clamp(order, -1, 1)); }

value compare_exactly(const call& given) {
  return sign_of(given.as_text(given[0]).compare(given.as_text(given[1])));
}

value compare_ignoring_case(const call& given) {
  return sign_of(compare_folded(given.as_text(given[0]), given.as_text(given[1])));
}

int version_order(const call& given, std::size_t left, std::size_t right) {
  return strverscmp(given.as_text(given[left]).c_str(), given.as_text(given[right]).c_str());
}

value compare_versions(const call& given) { return value::integer(version_order(given, 0, 1)); }

template <int Least, int Most>
value version_order_is(const call& given) {
  const int order = std::clamp(version_order(given, 0, 1), -1, 1);
  return value::boolean(order >= Least && order <= Most);
}

value version_in_range(const call& given) {
  return value::boolean(version_order(given, 1, 0) <= 0 && version_order(given, 0, 2) <= 0);
}

template <bool NameAloneComesFirst>
value split_at_sign(const call& given) {
  const auto name = given.text(0);
  const auto sign = name.find('@');
  auto first = name.substr(0, sign);
  auto second = sign == std::string_view::npos ? "" : name.substr(sign + 1);
  if (sign == std::string_view::npos && !NameAloneComesFirst) std::swap(first, second);
  return value::list({given.run.string(first), given.run.string(second)});
}

constexpr auto table = std::to_array<function>({
    {"strcat", "|a*", concatenate},
    {"join", "|a*", join},
    {"substr", "?si|i", substring},
    {"toUpper", "v", change_case<upper>},
    {"toLower", "v", change_case<lower>},
    {"strcmp", "?vv", compare_exactly},
    {"stricmp", "?vv", compare_ignoring_case},
    {"versioncmp", "?vv", compare_versions},
    {"versionLT", "?vv", version_order_is<-1, -1>},
    {"versionLE", "?vv", version_order_is<-1, 0>},
    {"versionEQ", "?vv", version_order_is<0, 0>},
    {"versionGE", "?vv", version_order_is<0, 1>},
    {"versionGT", "?vv", version_order_is<1, 1>},
    {"version_in_range", "?Vvv", version_in_range},
    {"splitUserName", "S", split_at_sign<true>},
    {"splitSlotName", "S", split_at_sign<false>},
});

}  // namespace

std::span<const function> string_functions() { return table; }

}  // namespace faust::classad
