#pragma once

#include <string>
#include <vector>

#include "advert/location.hpp"

namespace faust::deploy {

// Files that a keeper leaves in its folder once it has stopped its hosts.
/// A line for each agent that it could not stop.
inline constexpr const char* leftovers_file = "leftovers";
/// Why it could not stop the store's host.
inline constexpr const char* store_leftover_file = "store_leftover";

struct stopped_parts {
  bool agent = false;
  bool keeper = false;
  bool store = false;
  std::vector<std::string> leftovers;
};

enum class logins { closed, kept };

/// What `faust down` does. Throws store_unreachable if the store is on a host that it cannot reach.
stopped_parts stop_everything(const store::location& where, logins second_factors = logins::closed);

}  // namespace faust::deploy
