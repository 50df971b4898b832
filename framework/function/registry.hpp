#pragma once

#include <faust/function.hpp>
#include <string>

// The functions that this program has. All are registered before main().
namespace faust::function {

struct known_function : detail::function_entry {
  std::string name;  // no other has it
  detail::function_address address;
};

const known_function& function_numbered(int number);
/// Throws error.
const known_function& function_named(const std::string& name);

}  // namespace faust::function
