#pragma once

#include <string>

#include "advert/descriptor.hpp"
#include "advert/login.hpp"

namespace faust::store {

/// Logs in to the store, and returns a socket on which a libpq client finds that session without
/// logging in itself. So no password leaves this machine, and TLS holds as the URI says.
/// Closing the socket ends the session. Throws store_unreachable.
descriptor open_bridge(const std::string& uri);

}  // namespace faust::store
