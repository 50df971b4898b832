#pragma once

#include <nlohmann/json.hpp>

#include "advert/connection.hpp"
#include "advert/records.hpp"

// The records that several calls carry, as the store's routines spell them.
namespace faust::store {

using nlohmann::json;

/// Throws invalid_input for text that is not UTF-8, or holds a NUL.
std::string dump(const json& value);

json encode(const std::vector<task_range>& ranges);
json encode(const edge& link);
json encode(const listing& files);
amounts amounts_in(row& columns);
task_class class_in(const json& array);
std::string bytes_in(const json& hex);
launch launch_in(const json& array);
std::vector<parameter_chunk> chunks_in(const json& array);

template <class T>
T value_in(const json& nullable) {
  return nullable.is_null() ? T{} : nullable.get<T>();
}

}  // namespace faust::store
