#pragma once

#include <memory>
#include <string>

struct pg_conn;
struct ssl_st;

namespace faust::store {

using session = std::unique_ptr<pg_conn, void (*)(pg_conn*)>;

enum class gssapi { as_configured, disabled };
/// Begins to connect, with FAUST's defaults for what the URI leaves out.
session begin_login(const std::string& uri, gssapi encryption);

/// A session that is in the clear or in TLS, never in GSSAPI. Throws store_unreachable.
session log_in(const std::string& uri);

/// Null if the session is in the clear.
ssl_st* tls_of(const session& open);

/// The same store's URI for another role. An empty password is left out.
std::string uri_for_role(const std::string& uri, const std::string& role,
                         const std::string& password);
bool has_password(const std::string& uri);
std::string without_password(const std::string& uri);

/// The URI for another machine to log in with by itself, password included. Empty if it would mean
/// something else there (a socket, loopback), or needs files from here.
std::string portable_uri(const std::string& uri);
/// Whether a server answers there within three seconds, whoever may log in.
bool answers_at(const std::string& uri);

}  // namespace faust::store
