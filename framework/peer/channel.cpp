#include "framework/peer/channel.hpp"

#include <arpa/inet.h>
#include <openssl/ssl.h>

#include <cstring>

namespace faust::peer {
namespace {

constexpr std::size_t longest_message = 16384;

}  // namespace

channel::channel(store::descriptor socket, side role, const std::string& key,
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

void channel::write(std::string_view bytes) {
  std::size_t written = 0;
  expect(SSL_write_ex(tls_.get(), bytes.data(), bytes.size(), &written) == 1 &&
         BIO_flush(SSL_get_wbio(tls_.get())) == 1);
}

std::string_view channel::read_some(std::size_t most) {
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

std::string channel::read(std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) bytes += read_some(size - bytes.size());
  return bytes;
}

void channel::send_message(std::string_view message) {
  const std::uint32_t size = htonl(static_cast<std::uint32_t>(message.size()));
  write(std::string(reinterpret_cast<const char*>(&size), sizeof size).append(message));
}

std::string channel::receive_message() {
  std::uint32_t size = 0;
  std::memcpy(&size, read(sizeof size).data(), sizeof size);
  expect(ntohl(size) <= longest_message);
  return read(ntohl(size));
}

}  // namespace faust::peer
