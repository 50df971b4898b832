#pragma once

#include <nlohmann/json.hpp>

#include "advert/reader.hpp"
#include "framework/job/progress.hpp"

namespace faust::cli {

using json = nlohmann::ordered_json;

/// One line. Bytes that are not UTF-8 become U+FFFD.
void print_json(const json& value);

template <class T>
json or_null(const std::optional<T>& maybe) {
  return maybe ? json(*maybe) : json();
}

/// Of MessagePack. Nothing if JSON cannot hold it, or it is nested very deeply.
std::optional<json> json_of(const std::string& value);

/// As text under that name if it is UTF-8, and otherwise in hexadecimal under NAME_hex.
void add_bytes(json& object, const std::string& name, const std::string& bytes);

json unless_empty(const std::string& text);

/// The selection is of one job.
json job_json(const job::selection& tasks, const job::counts& counts);
json task_json(const store::job_record& row, const store::task_record& task,
               const std::vector<std::string>& parameters);

}  // namespace faust::cli
