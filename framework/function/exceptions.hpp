#pragma once

#include <string>

namespace faust::function {

struct caught_exception {
  std::string summary;  // its type and message, printable
  std::string cell;
};

/// Of the exception that is being handled. One that came from another task keeps its origin.
caught_exception save_current_exception(const std::string& host, const std::string& task);
[[noreturn]] void raise_saved(std::string_view cell);

}  // namespace faust::function
