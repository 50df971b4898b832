#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>

#include "advert/connection.hpp"
#include "advert/records.hpp"

// The records that several calls carry, as the store's routines spell them.
namespace faust::store {

using nlohmann::json;

/// Throws invalid_input for text that is not UTF-8.
std::string dump(const json& value);
/// Replaces such bytes instead, as a message may quote any file's name.
std::string dump_leniently(const json& value);

json encode(const std::vector<task_range>& ranges);
json encode(const edge& link);
json encode(const listing& files);
amounts amounts_in(row& columns);
file_entry file_in(row& columns);
task_class class_in(const json& array);
std::string bytes_in(const json& hex);
struct space_record;
space_record space_in(const json& row);
launch launch_in(const json& array);
std::vector<parameter_chunk> chunks_in(const json& array);

template <class T>
T value_in(const json& nullable) {
  return nullable.is_null() ? T{} : nullable.get<T>();
}

template <class T>
std::optional<T> maybe_in(const json& nullable) {
  return nullable.is_null() ? std::nullopt : std::optional(nullable.get<T>());
}

template <class Enum, std::size_t N>
Enum enumerator_in(const json& name, const std::array<std::string_view, N>& names) {
  return static_cast<Enum>(std::find(names.begin(), names.end(), name.get<std::string>()) -
                           names.begin());
}

template <class T>
json or_null(const std::optional<T>& maybe) {
  return maybe ? json(*maybe) : json();
}

inline json unless_empty(const std::string& text) { return text.empty() ? json() : json(text); }

}  // namespace faust::store
