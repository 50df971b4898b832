#pragma once

#include <string>
#include <vector>

#include "advert/connection.hpp"

namespace faust::store {

/// Brings the store up to this program's version, under a lock. Refuses one that is newer.
void ensure_schema(connection& open, const std::string& uri, clock::time_point deadline);

/// What that is made of. These are for one transaction, which begins with the first.
namespace migration {

int latest_version();
std::string opening(std::string_view schema = "faust");
/// A step for each version after the first given, up to the second.
std::vector<std::string> of_tables(int from_version, int to_version);
std::vector<std::string> of_routines();

}  // namespace migration
}  // namespace faust::store
