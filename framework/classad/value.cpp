#include <bit>

#include "framework/classad/node.hpp"
#include "framework/classad/unparser.hpp"

namespace faust::classad {

std::string_view name_of(value_kind kind) {
  static constexpr std::array<std::string_view, 10> names{
      "undefined", "error", "boolean", "integer", "real",
      "string",    "list",  "classad", "abstime", "reltime"};
  return names.at(static_cast<std::size_t>(kind));
}

value value::error(std::string reason) {
  value made = string(std::move(reason));
  made.kind_ = value_kind::error;
  return made;
}

value value::boolean(bool truth) {
  value made = integer(truth ? 1 : 0);
  made.kind_ = value_kind::boolean;
  return made;
}

value value::integer(std::int64_t number) {
  value made;
  made.kind_ = value_kind::integer;
  made.whole_ = number;
  return made;
}

value value::real(double number) {
  value made = integer(std::bit_cast<std::int64_t>(number));
  made.kind_ = value_kind::real;
  return made;
}

value value::string(std::string bytes) {
  value made;
  made.kind_ = value_kind::string;
  made.shared_ = std::make_shared<const std::string>(std::move(bytes));
  return made;
}

value value::list(std::vector<value> items) {
  auto contents = std::make_shared<collection>();
  contents->items = std::move(items);
  return of(value_kind::list, std::move(contents));
}

value value::absolute_time(std::int64_t seconds, std::int32_t zone) {
  value made = integer(seconds);
  made.kind_ = value_kind::absolute_time;
  made.zone_ = zone;
  return made;
}

value value::relative_time(double seconds) {
  value made = real(seconds);
  made.kind_ = value_kind::relative_time;
  return made;
}

value value::of(value_kind list_or_ad, std::shared_ptr<const collection> contents) {
  value made;
  made.kind_ = list_or_ad;
  made.shared_ = std::move(contents);
  return made;
}

bool value::is_true() const { return as_number().value_or(0) != 0; }

std::optional<double> value::as_number() const {
  if (is(value_kind::real)) return fractional();
  if (is(value_kind::integer) || is(value_kind::boolean)) return static_cast<double>(whole_);
  return std::nullopt;
}

std::string value::text() const { return unparsed(*this, dialect::exact); }

std::string_view value::reason() const {
  if (!is(value_kind::error)) return {};
  return *static_cast<const std::string*>(shared_.get());
}

double value::fractional() const { return std::bit_cast<double>(whole_); }

const std::string& value::bytes() const {
  if (!is(value_kind::string)) throw std::logic_error("this ClassAd value is not a string");
  return *static_cast<const std::string*>(shared_.get());
}

const std::vector<value>& value::items() const { return contents().items; }

const std::vector<std::string>& value::names() const { return contents().names; }

const collection& value::contents() const {
  if (!is(value_kind::list) && !is(value_kind::ad))
    throw std::logic_error("this ClassAd value is neither a list nor an ad");
  return *static_cast<const collection*>(shared_.get());
}

}  // namespace faust::classad
