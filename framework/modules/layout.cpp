#include "framework/modules/layout.hpp"

#include <fmt/core.h>

#include <sstream>

#include "framework/formats/text.hpp"

namespace faust::modules {

const module& layout::named(const std::string& name) const {
  std::vector<std::string_view> names;
  for (const auto& one : modules) {
    if (one.name == name) return one;
    names.emplace_back(one.name);
  }
  formats::refuse_unknown("module", name, names);
}

int layout::first_rank_of(const module& one) const {
  int rank = 0;
  for (const auto* before = modules.data(); before != &one; ++before) rank += before->copies;
  return rank;
}

std::string to_text(const layout& whole, const module& own) {
  auto text = fmt::format("{} {} {}", whole.shards, whole.replicas, whole.memory);
  for (const auto& one : whole.modules) {
    text += fmt::format(" module {} {}", one.name, one.copies);
    if (one.name != own.name) continue;
    for (const auto& boundary : one.reads) text += " reads " + boundary;
    for (const auto& boundary : one.writes) text += " writes " + boundary;
  }
  return text;
}

layout from_text(const std::string& text) {
  std::istringstream words(text);
  layout whole;
  words >> whole.shards >> whole.replicas >> whole.memory;
  for (std::string word, name; words >> word >> name;) {
    if (word == "module") {
      words >> whole.modules.emplace_back(module{name}).copies;
    } else if (!whole.modules.empty()) {
      (word == "reads" ? whole.modules.back().reads : whole.modules.back().writes).push_back(name);
    }
  }
  return whole;
}

}  // namespace faust::modules
