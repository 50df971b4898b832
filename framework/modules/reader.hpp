#pragma once

#include <functional>
#include <map>

#include "framework/modules/layout.hpp"

namespace faust::modules {

/// A job's attributes, by their names.
using attributes = std::map<std::string, std::vector<std::string>>;

struct simulation {
  std::string name;
  layout whole;
  std::vector<attributes> jobs;  // for each module
  std::vector<std::string> notes;
};

/// Throws invalid_input for values that an attribute cannot have.
using attribute_check = std::function<void(const std::string&, const std::vector<std::string>&)>;

/// Takes normalised text. Throws invalid_input, with the file's name and the line.
simulation parse_simulation(std::string text, const std::string& file,
                            const attribute_check& check);
simulation read_simulation(const std::string& path, const attribute_check& check);

}  // namespace faust::modules
