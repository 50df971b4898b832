#pragma once

#include <string>

#include "advert/descriptor.hpp"

namespace faust::store {

/// Logs in to the store, and returns a socket on which a libpq client finds that session without
/// logging in itself. So no password leaves this machine, and TLS holds as the URI says.
/// Closing the socket ends the session. Throws store_unreachable.
descriptor open_bridge(const std::string& uri);

/// The URI for another machine to log in with by itself, password included. Empty if it would mean
/// something else there (a socket, loopback), or needs files from here.
std::string portable_uri(const std::string& uri);
std::string without_password(const std::string& uri);
/// Whether a server answers there within three seconds, whoever may log in.
bool answers_at(const std::string& uri);

}  // namespace faust::store
