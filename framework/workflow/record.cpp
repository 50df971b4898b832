#include "framework/workflow/record.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <faust/error.hpp>

#include "framework/formats/text.hpp"
#include "framework/workflow/limits.hpp"

namespace faust::workflow {
namespace {

using nlohmann::json;

std::string shown(const json& value) {
  if (value.is_structured()) return value.is_array() ? "a list" : "an object";
  return formats::printable(value.dump(), 60);
}

}  // namespace

record::record(const json& value, const std::string& source, const char* noun, std::size_t place)
    : value_(value), source_(source), noun_(noun), place_(place) {
  if (!value.is_object()) refuse(fmt::format("it is {}; write an object, in braces", shown(value)));
}

void record::refuse(const std::string& cause) const {
  const auto which = id_.empty() ? fmt::format("number {}", place_) : formats::in_quotes(id_);
  throw invalid_input(fmt::format("{}: {} {}: {}", source_, noun_, which, cause));
}

const json* record::find(const char* key) const {
  const auto found = value_.find(key);
  return found == value_.end() || found->is_null() ? nullptr : &*found;
}

const std::string& record::identify_by(const char* key) {
  const json* value = find(key);
  if (value == nullptr) refuse(fmt::format(R"(it has no "{}"; give it one)", key));
  id_ = id_in(*value, key);
  return id_;
}

std::string record::id_in(const json& value, const char* key) const {
  if (value.is_number_integer()) return value.dump();
  const auto* id = value.get_ptr<const std::string*>();
  if (id == nullptr || id->empty() || id->size() > longest_id) {
    refuse(fmt::format(R"("{}" has {}; write a string of 1 to {} bytes there)", key, shown(value),
                       longest_id));
  }
  return *id;
}

std::optional<std::string> record::text(const char* key) const {
  const json* value = find(key);
  if (value == nullptr || (value->is_string() && value->get_ref<const std::string&>().empty()))
    return {};
  return id_in(*value, key);
}

std::optional<double> record::number(const char* key, double most) const {
  const json* value = find(key);
  if (value == nullptr) return {};
  if (!value->is_number()) {
    refuse(
        fmt::format(R"("{}" is {}; write a number, with no quotes or unit)", key, shown(*value)));
  }
  const auto amount = value->get<double>();
  if (amount < 0 || amount > most)
    refuse(fmt::format(R"("{}" is {}; write a number from 0 to {:g})", key, shown(*value), most));
  return amount + 0.0;  // never -0
}

std::span<const json> record::list(const char* key) const {
  const json* value = find(key);
  if (value == nullptr) return {};
  if (!value->is_array())
    refuse(fmt::format(R"("{}" is {}; write a list, in square brackets)", key, shown(*value)));
  return value->get_ref<const json::array_t&>();
}

void record::check_spelling(std::initializer_list<const char*> keys) const {
  for (const std::string_view key : keys) {
    if (value_.contains(key)) continue;
    for (const auto& [written, value] : value_.get_ref<const json::object_t&>()) {
      if (written.size() + 2 < key.size() || written.size() > key.size() + 2) continue;
      if (std::ranges::find(keys, written) != keys.end()) continue;
      if (const auto hint = formats::spelling_hint(written, {key}); !hint.empty())
        refuse("unknown field " + formats::in_quotes(written) + hint);
    }
  }
}

}  // namespace faust::workflow
