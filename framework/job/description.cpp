#include <fmt/core.h>

#include <faust/attribute.hpp>
#include <faust/job/description.hpp>

#include "framework/formats/shell_words.hpp"
#include "framework/formats/text.hpp"
#include "framework/job/attributes.hpp"

namespace faust::job {
namespace {

using shape = attribute_rule::shape;

void expect(std::string_view name, shape form, const char* given) {
  if (rule_for(name).form != form)
    throw invalid_input(fmt::format("{}: this attribute is not {}", name, given));
}

}  // namespace

description& description::set_attribute(std::string_view name,
                                        const std::vector<std::string>& list) {
  const auto& rule = rule_for(name);
  try {
    check_values(rule, list);
  } catch (const invalid_input& problem) {
    throw invalid_input(fmt::format("{}: {}", name, problem.what()));
  }
  attributes_.insert_or_assign(std::string(name), list);
  return *this;
}

description& description::set_attribute(std::string_view name, std::string_view value) {
  return set_attribute(name, name == attribute::arguments ? formats::split_words(value)
                                                          : std::vector{std::string(value)});
}

description& description::set_attribute(std::string_view name,
                                        std::initializer_list<std::string_view> list) {
  return set_attribute(name, std::vector<std::string>(list.begin(), list.end()));
}

description& description::set_attribute(std::string_view name,
                                        std::chrono::duration<double> duration) {
  expect(name, shape::duration, "a duration");
  return set_attribute(name, duration.count());
}

description& description::set_attribute(std::string_view name, byte_size size) {
  expect(name, shape::size, "a size");
  return set_attribute(name, size.bytes);
}

description& description::set_attribute(std::string_view name, double number) {
  return set_attribute(name, fmt::format("{}", number));
}

description& description::remove_attribute(std::string_view name) {
  attributes_.erase(rule_for(name).name);
  return *this;
}

bool description::has_attribute(std::string_view name) const { return attributes_.contains(name); }

std::string description::get_attribute(std::string_view name) const {
  const auto list = get_vector_attribute(name);
  return rule_for(name).form == shape::list ? formats::quote_words(list)
                                            : formats::joined(list, "");
}

std::vector<std::string> description::get_vector_attribute(std::string_view name) const {
  const auto found = attributes_.find(name);
  if (found != attributes_.end()) return found->second;
  rule_for(name);
  return {};
}

std::vector<std::string> description::list_attributes() const {
  std::vector<std::string> names;
  names.reserve(attributes_.size());
  for (const auto& [name, list] : attributes_) names.push_back(name);
  return names;
}

}  // namespace faust::job
