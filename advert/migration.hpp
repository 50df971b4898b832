#pragma once

#include <string>

#include "advert/connection.hpp"

namespace faust::store {

/// Brings the store up to this program's version, under a lock. Refuses one that is newer.
void ensure_schema(connection& open, const std::string& uri, clock::time_point deadline);

}  // namespace faust::store
