#include "framework/function/registry.hpp"

#include <fmt/core.h>

#include <deque>
#include <map>

namespace faust {
namespace {

struct registry {
  std::deque<function::known_function> functions;
  std::map<detail::function_address, int> by_address;
  std::map<std::string, int> by_name;
};

// Never destroyed, as threads may be calling functions while the program exits.
registry& known() {
  static auto* const all = new registry;
  return *all;
}

}  // namespace

// Functions of one name are told apart by their order, which is the same in each run of a program.
int detail::register_function(const char* name, function_address address,
                              const function_entry& entry) {
  auto& [functions, by_address, by_name] = known();
  const int number = static_cast<int>(functions.size());
  if (address != nullptr && !by_address.emplace(address, number).second) return by_address[address];
  std::string own = name;
  for (int n = 2; !by_name.emplace(own, number).second; ++n) own = fmt::format("{}~{}", name, n);
  functions.push_back({entry, own, address});
  return number;
}

int detail::number_of(function_address address) {
  const auto found = known().by_address.find(address);
  if (found == known().by_address.end()) {
    throw invalid_input(
        "agents do not know this function; add the line FAUST_FUNCTION(its_name); after it");
  }
  return found->second;
}

detail::function_address detail::address_of(int number) {
  return function::function_numbered(number).address;
}

const function::known_function& function::function_numbered(int number) {
  return known().functions.at(static_cast<std::size_t>(number));
}

const function::known_function& function::function_named(const std::string& name) {
  const auto found = known().by_name.find(name);
  if (found == known().by_name.end()) {
    throw error(
        fmt::format("the program has no function {} when it starts; link the library that "
                    "has it, rather than loading that later",
                    name));
  }
  return function_numbered(found->second);
}

}  // namespace faust
