#pragma once

#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <string>

namespace faust::workflow {

/// By path, such as "/workflow/tasks[]" for each element of that array.
using json_takers = std::map<std::string, std::function<void(const nlohmann::json&)>>;

/// Hands over the values at those paths one by one, so that the whole document is never in memory.
/// Throws invalid_input, with `name` and the line.
void scan_json(std::string_view text, const std::string& name, const json_takers& takers);

}  // namespace faust::workflow
