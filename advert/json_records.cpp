#include "advert/json_records.hpp"

#include <faust/error.hpp>

#include "advert/bytes.hpp"

namespace faust::store {

std::string dump(const json& value) {
  try {
    return value.dump();
  } catch (const json::type_error&) {
    throw invalid_input("names, keys and adverts must be UTF-8 text");
  }
}

std::string dump_leniently(const json& value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

json encode(const std::vector<task_range>& ranges) {
  json array = json::array();
  for (const auto& [job, lo, hi] : ranges) array.push_back({{"job", job}, {"lo", lo}, {"hi", hi}});
  return array;
}

json encode(const edge& link) {
  constexpr std::array kinds{"done", "any", "each", "choice"};
  json row{{"parent", link.parent.job}, {"lo", link.parent.lo},
           {"hi", link.parent.hi},      {"child", link.child},
           {"shift", link.shift},       {"kind", kinds.at(static_cast<std::size_t>(link.kind))}};
  if (link.bytes) row["bytes"] = *link.bytes;
  return row;
}

json encode(const listing& files) {
  json rows = json::array();
  for (const auto& file : files.files) {
    json row{{"name", to_hex(file.name)}, {"mode", file.mode}, {"size", file.size}};
    if (!file.is_folder()) row["digest"] = file.digest;
    if (!file.path.empty()) row["path"] = to_hex(file.path);
    if (file.content) row["data"] = to_hex(*file.content);
    rows.push_back(std::move(row));
  }
  return {{"listing", files.id}, {"files", std::move(rows)}};
}

amounts amounts_in(row& columns) {
  return {columns.small_integer(), columns.integer(), columns.small_integer(),
          json::parse(columns.view())};
}

file_entry file_in(row& columns) {
  return {columns.bytes(), columns.small_integer(), columns.integer(), columns.text(), {}, {}};
}

task_class class_in(const json& array) {
  return {array[0],  {array[1], array[2], array[3], array[4]},
          array[5],  array[6],
          array[7],  array[8],
          array[9],  array[10],
          array[11], {bytes_in(array[12]), array[13], array[14]}};
}

std::string bytes_in(const json& hex) {
  return hex.is_null() ? "" : from_hex(hex.get_ref<const std::string&>());
}

static std::optional<function_work> function_in(const json& array) {
  if (array.is_null()) return std::nullopt;
  return function_work{form_named(array[0].get_ref<const std::string&>()), bytes_in(array[1]),
                       value_in<std::int64_t>(array[2]), value_in<bool>(array[3]),
                       value_in<std::vector<std::string>>(array[4])};
}

launch launch_in(const json& array) {
  auto field = array.begin();
  // A braced list is evaluated left to right.
  return {field++->get<job_id>(),
          field++->get<job_id>(),
          field++->get<std::int64_t>(),
          field++->get<std::int64_t>(),
          field++->get<bool>(),
          unpack(bytes_in(*field++)),
          unpack(bytes_in(*field++)),
          bytes_in(*field++),
          bytes_in(*field++),
          value_in<bool>(*field++),
          bytes_in(*field++),
          bytes_in(*field++),
          bytes_in(*field++),
          field++->get<std::string>(),
          field++->get<std::int64_t>(),
          value_in<std::int64_t>(*field++),
          field++->get<int>(),
          value_in<double>(*field++),
          value_in<int>(*field++),
          value_in<double>(*field++),
          value_in<std::int64_t>(*field++),
          value_in<std::string>(*field++),
          unpack(bytes_in(*field++)),
          unpack(bytes_in(*field++)),
          value_in<std::int64_t>(*field++),
          value_in<bool>(*field++),
          value_in<bool>(*field++),
          value_in<job_id>(*field++),
          value_in<int>(*field++),
          value_in<bool>(*field++),
          unpack(bytes_in(*field++)),
          value_in<double>(*field++),
          value_in<std::int64_t>(*field++),
          value_in<std::string>(*field++),
          bytes_in(*field++),
          role_named(value_in<std::string>(*field++)),
          function_in(*field)};
}

std::vector<parameter_chunk> chunks_in(const json& array) {
  std::vector<parameter_chunk> chunks;
  for (const auto& chunk : array) chunks.push_back({{chunk[0], chunk[1]}, bytes_in(chunk[2])});
  return chunks;
}

}  // namespace faust::store
