#include "framework/peer/keyed_tls.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "advert/digest.hpp"

namespace faust::peer {
namespace {

constexpr std::string_view identity = "faust-peer-1";

unsigned copy_secret(SSL* tls, unsigned char* key, unsigned most) {
  const auto& secret = *static_cast<const std::string*>(SSL_get_app_data(tls));
  if (secret.size() > most) return 0;
  std::copy(secret.begin(), secret.end(), key);
  return static_cast<unsigned>(secret.size());
}

SSL_CTX* context() {
  static SSL_CTX* const shared = [] {
    SSL_CTX* made = SSL_CTX_new(TLS_method());
    SSL_CTX_set_min_proto_version(made, TLS1_3_VERSION);
    SSL_CTX_set_ciphersuites(made, "TLS_AES_128_GCM_SHA256");
    SSL_CTX_set_num_tickets(made, 0);
    SSL_CTX_set_read_ahead(made, 1);
    SSL_CTX_set_default_read_buffer_len(made, block);
    // No certificate is trusted, so only the key can let a handshake through.
    SSL_CTX_set_verify(made, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
    SSL_CTX_set_psk_client_callback(made, [](SSL* tls, const char*, char* name, unsigned most_name,
                                             unsigned char* key, unsigned most) {
      std::snprintf(name, most_name, "%s", identity.data());
      return copy_secret(tls, key, most);
    });
    SSL_CTX_set_psk_server_callback(made,
                                    [](SSL* tls, const char*, unsigned char* key, unsigned most) {
                                      return copy_secret(tls, key, most);
                                    });
    return made;
  }();
  return shared;
}

}  // namespace

void expect(bool succeeded) {
  if (succeeded) return;
  ERR_clear_error();
  throw channel_broken("the connection to another agent broke");
}

std::shared_ptr<ssl_st> keyed_tls(int socket, side role, const std::string& secret) {
  const auto key = std::make_shared<std::string>(store::digest_of(secret));
  std::shared_ptr<ssl_st> tls(SSL_new(context()), [key](SSL* made) { SSL_free(made); });
  const int on = 1;
  ::setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  expect(tls && SSL_set_fd(tls.get(), socket) == 1);
  SSL_set_app_data(tls.get(), key.get());
  SSL_set_mode(tls.get(), SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  if (role == side::client) {
    SSL_set_connect_state(tls.get());
    return tls;
  }
  // A server that verifies must have one, and a client that has one takes the key for another's.
  SSL_set_session_id_context(tls.get(), reinterpret_cast<const unsigned char*>(identity.data()),
                             identity.size());
  SSL_set_accept_state(tls.get());
  return tls;
}

}  // namespace faust::peer
