#pragma once

#include <optional>
#include <string>

#include "advert/records.hpp"

// Finding a task's program, and saying why it does not start. Paths are from the current folder.
namespace faust::agent {

/// Searches the PATH of the packed environment, as a shell does. Empty if it is not there.
std::string find_program(const std::string& name, const std::string& environment);

/// What is wrong with the file that was found for `name`, if that shows.
std::optional<store::outcome> diagnose(const std::string& name, const std::string& file);

/// A text file with no `#!` line, which shells run themselves.
bool is_plain_script(const std::string& file);

store::outcome failure(store::cause why, std::string message,
                       std::optional<int> exit_code = std::nullopt);

}  // namespace faust::agent
