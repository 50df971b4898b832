#pragma once

#include <memory>
#include <string>

struct pg_conn;
struct ssl_st;

namespace faust::store {

using session = std::unique_ptr<pg_conn, void (*)(pg_conn*)>;

/// A session that is in the clear or in TLS, never in GSSAPI. Throws store_unreachable.
session log_in(const std::string& uri);

/// Null if the session is in the clear.
ssl_st* tls_of(const session& open);

/// The same store's URI for another role. An empty password is left out.
std::string uri_for_role(const std::string& uri, const std::string& role,
                         const std::string& password);
bool has_password(const std::string& uri);

}  // namespace faust::store
