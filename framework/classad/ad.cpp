#include "framework/classad/letters.hpp"
#include "framework/classad/parser.hpp"
#include "framework/classad/unparser.hpp"

namespace faust::classad {

ad ad::parse(std::string_view text) { return parse_ad(text); }

ad::ad(std::vector<attribute> attributes) {
  std::ranges::stable_sort(attributes, folded_order(), &attribute::name);
  attributes_.reserve(attributes.size());
  for (auto& each : attributes) set(each.name, std::move(each.definition));
}

void ad::set(std::string_view name, expression definition) {
  const auto place = std::ranges::lower_bound(attributes_, name, folded_order(), &attribute::name);
  if (place != attributes_.end() && same_folded(place->name, name)) {
    place->definition = std::move(definition);
  } else {
    attributes_.insert(place, {std::string(name), std::move(definition)});
  }
}

const expression* ad::find(std::string_view name) const {
  const auto place = std::ranges::lower_bound(attributes_, name, folded_order(), &attribute::name);
  return place != attributes_.end() && same_folded(place->name, name) ? &place->definition
                                                                      : nullptr;
}

std::vector<std::string> ad::names() const {
  std::vector<std::string> all;
  all.reserve(attributes_.size());
  for (const auto& each : attributes_) all.push_back(each.name);
  return all;
}

std::string ad::text() const { return unparsed(*this, dialect::exact); }

}  // namespace faust::classad
