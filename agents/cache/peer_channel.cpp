#include "agents/cache/peer_channel.hpp"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <cstring>

#include "advert/digest.hpp"

namespace faust::agent {
namespace {

constexpr std::size_t block = std::size_t{256} << 10U;
constexpr std::size_t longest_message = 16384;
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

void expect(bool succeeded) {
  if (succeeded) return;
  ERR_clear_error();
  throw channel_broken("the connection to another agent broke");
}

}  // namespace

std::shared_ptr<ssl_st> keyed_tls(int socket, peer_channel::side role, const std::string& secret) {
  const auto key = std::make_shared<std::string>(store::digest_of(secret));
  std::shared_ptr<ssl_st> tls(SSL_new(context()), [key](SSL* made) { SSL_free(made); });
  const int on = 1;
  ::setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  expect(tls && SSL_set_fd(tls.get(), socket) == 1);
  SSL_set_app_data(tls.get(), key.get());
  SSL_set_mode(tls.get(), SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  if (role == peer_channel::side::client) {
    SSL_set_connect_state(tls.get());
    return tls;
  }
  // A server that verifies must have one, and a client that has one takes the key for another's.
  SSL_set_session_id_context(tls.get(), reinterpret_cast<const unsigned char*>(identity.data()),
                             identity.size());
  SSL_set_accept_state(tls.get());
  return tls;
}

peer_channel::peer_channel(store::descriptor socket, side role, const std::string& key,
                           const std::string& host, std::chrono::milliseconds patience)
    : socket_(std::move(socket)), tls_(keyed_tls(socket_.get(), role, key + " " + host)) {
  const timeval limit{patience.count() / 1000, patience.count() % 1000 * 1000};
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  expect(SSL_do_handshake(tls_.get()) == 1);

  // Records hold 16 KiB, and a system call for each would halve the rate.
  BIO* buffered = BIO_new(BIO_f_buffer());
  BIO_set_write_buffer_size(buffered, block + block / 16);
  SSL_set0_wbio(tls_.get(), BIO_push(buffered, BIO_new_socket(socket_.get(), BIO_NOCLOSE)));
}

void peer_channel::write(std::string_view bytes) {
  std::size_t written = 0;
  expect(SSL_write_ex(tls_.get(), bytes.data(), bytes.size(), &written) == 1 &&
         BIO_flush(SSL_get_wbio(tls_.get())) == 1);
}

std::string_view peer_channel::read_some(std::size_t most) {
  most = std::min(most, block);
  if (buffer_.size() < most) buffer_.resize(most);
  std::size_t filled = 0;
  do {
    std::size_t got = 0;
    expect(SSL_read_ex(tls_.get(), &buffer_[filled], most - filled, &got) == 1);
    filled += got;
  } while (filled < most && SSL_has_pending(tls_.get()) == 1);
  return {buffer_.data(), filled};
}

std::string peer_channel::read(std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) bytes += read_some(size - bytes.size());
  return bytes;
}

void peer_channel::send_message(std::string_view message) {
  const std::uint32_t size = htonl(static_cast<std::uint32_t>(message.size()));
  write(std::string(reinterpret_cast<const char*>(&size), sizeof size).append(message));
}

std::string peer_channel::receive_message() {
  std::uint32_t size = 0;
  std::memcpy(&size, read(sizeof size).data(), sizeof size);
  expect(ntohl(size) <= longest_message);
  return read(ntohl(size));
}

}  // namespace faust::agent
