#include "advert/login.hpp"

#include <arpa/inet.h>
#include <libpq-fe.h>
#include <openssl/ssl.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <faust/error.hpp>
#include <map>
#include <sstream>
#include <utility>

#include "advert/location.hpp"
#include "advert/process.hpp"

namespace faust::store {
namespace {

using namespace std::chrono_literals;
using settings = std::map<std::string, std::string>;

// Leaves out what is empty or as libpq was built.
settings settings_in(PQconninfoOption* options) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> owned(options,
                                                                             PQconninfoFree);
  settings found;
  for (const auto* each = options; each != nullptr && each->keyword != nullptr; ++each) {
    const std::string_view value = each->val == nullptr ? "" : each->val;
    if (!value.empty() && (each->compiled == nullptr || value != each->compiled))
      found.emplace(each->keyword, value);
  }
  return found;
}

settings parse(const std::string& uri) {
  // libpq's own complaint would quote the URI, password and all.
  PQconninfoOption* parsed = PQconninfoParse(uri.c_str(), nullptr);
  if (parsed == nullptr) {
    throw store_unreachable(
        "FAUST_STORE is not a libpq URI; write it as postgresql://USER@HOST:PORT/DATABASE");
  }
  return settings_in(parsed);
}

bool requires_gssapi(const settings& given) {
  const auto mode = given.find("gssencmode");
  return (mode == given.end() ? environment_variable("PGGSSENCMODE") : mode->second) == "require";
}

bool is_this_machine(std::string host) {
  if (host.starts_with("::ffff:")) host.erase(0, 7);
  in_addr address{};
  if (::inet_aton(host.c_str(), &address) != 0)
    return address.s_addr == INADDR_ANY || ntohl(address.s_addr) >> 24U == IN_LOOPBACKNET;
  return host.empty() || host[0] == '/' || host[0] == '@' || host == "::1" || host == "::" ||
         host == "localhost" || host.starts_with("localhost.") || host.ends_with(".localhost");
}

bool names_this_machine(const settings& given) {
  const auto hosts = given.find(given.contains("hostaddr") ? "hostaddr" : "host");
  if (hosts == given.end()) return false;
  std::istringstream list(hosts->second + ",");
  for (std::string host; std::getline(list, host, ',');) {
    if (is_this_machine(host)) return true;
  }
  return false;
}

// Asks the session, because libpq also uses certificates that it merely finds in ~/.postgresql.
bool needs_files(const session& open, const settings& used) {
  const SSL* tls = tls_of(open);
  if (tls == nullptr) return false;
  const auto root = used.find("sslrootcert");
  const bool trusts_the_system = root != used.end() && root->second == "system";
  return SSL_get_certificate(tls) != nullptr || used.contains("sslcrl") ||
         used.contains("sslcrldir") ||
         (SSL_get_verify_mode(tls) != SSL_VERIFY_NONE && !trusts_the_system);
}

std::string connection_string(const settings& all) {
  std::string text;
  for (const auto& [name, value] : all) {
    text += (text.empty() ? "" : " ") + name + "='";
    for (const char c : value) {
      if (c == '\'' || c == '\\') text += '\\';
      text += c;
    }
    text += '\'';
  }
  return text;
}

}  // namespace

session begin_login(const std::string& uri, gssapi encryption) {
  // What stands before the URI is a default; what stands after it overrides it, unless it is null.
  const std::array<const char*, 8> names{"fallback_application_name",
                                         "keepalives_idle",
                                         "keepalives_interval",
                                         "keepalives_count",
                                         "dbname",
                                         "client_encoding",
                                         "gssencmode",
                                         nullptr};
  const char* mode = encryption == gssapi::disabled ? "disable" : nullptr;
  const std::array<const char*, 8> values{"faust",     "10",   "3",  "4",
                                          uri.c_str(), "UTF8", mode, nullptr};
  session begun(PQconnectStartParams(names.data(), values.data(), 1), PQfinish);
  PQsetNoticeProcessor(
      begun.get(), [](void*, const char*) {}, nullptr);
  return begun;
}

session log_in(const std::string& uri) {
  if (requires_gssapi(parse(uri))) {
    throw store_unreachable(
        "a tunnel cannot carry a session with gssencmode=require; use sslmode in FAUST_STORE");
  }
  // A bridge's thread may still be using OpenSSL while the process exits.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
  const auto deadline = std::chrono::steady_clock::now() + 10s;
  session open = begin_login(uri, gssapi::disabled);
  for (auto status = PGRES_POLLING_WRITING; status != PGRES_POLLING_OK;) {
    if (status == PGRES_POLLING_FAILED || PQstatus(open.get()) == CONNECTION_BAD) {
      const std::string why = PQerrorMessage(open.get());
      throw store_unreachable("cannot log in to the store: " + why.substr(0, why.find('\n')));
    }
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    if (left <= 0ms) throw store_unreachable("cannot log in to the store: it does not answer");
    pollfd wanted{PQsocket(open.get()),
                  static_cast<short>(status == PGRES_POLLING_WRITING ? POLLOUT : POLLIN), 0};
    if (::poll(&wanted, 1, static_cast<int>(left.count())) > 0) status = PQconnectPoll(open.get());
  }
  return open;
}

SSL* tls_of(const session& open) {
  if (PQsslInUse(open.get()) == 0) return nullptr;
  auto* tls = static_cast<SSL*>(PQsslStruct(open.get(), "OpenSSL"));
  if (tls == nullptr) throw store_unreachable("a tunnel needs a libpq that is built with OpenSSL");
  return tls;
}

std::string without_password(const std::string& uri) {
  auto given = parse(uri);
  given.erase("password");
  return uri.empty() ? "" : connection_string(given);
}

std::string uri_for_role(const std::string& uri, const std::string& role,
                         const std::string& password) {
  auto given = parse(uri);
  const auto database = given.contains("dbname") ? given["dbname"] : given["user"];
  for (const char* own :
       {"user", "password", "dbname", "passfile", "sslcert", "sslkey", "sslpassword"})
    given.erase(own);
  std::string text = "postgresql://" + percent_encoded(role) +
                     (password.empty() ? "" : ":" + percent_encoded(password)) + "@/" +
                     percent_encoded(database);
  for (char joint = '?'; const auto& [name, value] : given)
    text += std::exchange(joint, '&') + name + "=" + percent_encoded(value);
  return text;
}

bool has_password(const std::string& uri) { return parse(uri).contains("password"); }

bool answers_at(const std::string& uri) {
  return !uri.empty() && PQping((uri + " connect_timeout=3").c_str()) == PQPING_OK;
}

std::string portable_uri(const std::string& uri) {
  if (const auto given = parse(uri); names_this_machine(given) || requires_gssapi(given)) return "";
  const session open = log_in(uri);
  settings used = settings_in(PQconninfo(open.get()));
  if (is_this_machine(PQhostaddr(open.get())) || names_this_machine(used) ||
      needs_files(open, used)) {
    return "";
  }
  for (const char* local : {"passfile", "service", "servicefile", "sslcert", "sslkey",
                            "sslpassword", "sslkeylogfile", "password"}) {
    used.erase(local);
  }
  if (used["sslrootcert"] != "system") used.erase("sslrootcert");
  // PQconninfo lacks a password that came from a file.
  if (PQconnectionUsedPassword(open.get()) != 0) used["password"] = PQpass(open.get());
  // Said outright, so that the other machine's environment does not change it.
  used.try_emplace("port", PQport(open.get()));
  return connection_string(used);
}

}  // namespace faust::store
