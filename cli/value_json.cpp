#include "cli/value_json.hpp"

#include <cmath>

#include "framework/classad/times.hpp"

namespace faust::cli {
namespace {

// JSON has no numbers for these.
json real_json(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "INF" : "-INF";
  return number;
}

json content_of(const classad::value& what) {
  using kind = classad::value_kind;
  switch (what.kind()) {
    case kind::boolean:
      return what.is_true();
    case kind::integer:
      return what.whole();
    case kind::real:
      return real_json(what.fractional());
    case kind::string:
      return what.bytes();
    case kind::absolute_time:
    case kind::relative_time:
      return classad::time_text(what);
    case kind::list: {
      json items = json::array();
      for (const auto& item : what.items()) items.push_back(value_json(item));
      return items;
    }
    case kind::ad: {
      // The names differ, so there is no need for the linear search of operator[].
      json::object_t members;
      members.reserve(what.items().size());
      for (std::size_t n = 0; n < what.items().size(); ++n)
        members.emplace_back(what.names()[n], value_json(what.items()[n]));
      return members;
    }
    default:
      return nullptr;
  }
}

}  // namespace

json value_json(const classad::value& what) {
  json pair = json::object();
  pair["type"] = classad::name_of(what.kind());
  pair["value"] = content_of(what);
  return pair;
}

}  // namespace faust::cli
