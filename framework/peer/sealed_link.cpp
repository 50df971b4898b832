#include "framework/peer/sealed_link.hpp"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>
#include <cstring>

namespace faust::peer {
namespace {

void clear(std::string& buffer) {
  buffer.clear();
  if (buffer.capacity() > 4 * block) buffer.shrink_to_fit();
}

void collect_output(SSL* tls, std::string& into) {
  char* bytes = nullptr;
  const auto size = BIO_get_mem_data(SSL_get_wbio(tls), &bytes);
  if (size <= 0) return;
  into.append(bytes, static_cast<std::size_t>(size));
  BIO_reset(SSL_get_wbio(tls));
}

}  // namespace

sealed_link::sealed_link(store::descriptor socket, side role, const std::string& secret)
    : socket_(std::move(socket)), tls_(keyed_tls(socket_.get(), role, secret)) {
  // Links may be many, and this one has a buffer before it already.
  SSL_set_default_read_buffer_len(tls_.get(), 0);
  SSL_set_bio(tls_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  ERR_clear_error();
  open_records();
}

bool sealed_link::is_trusted() const { return SSL_is_init_finished(tls_.get()) == 1; }

void sealed_link::send(std::string_view message) {
  constexpr std::size_t record = 16384;
  const std::uint32_t size = htonl(static_cast<std::uint32_t>(message.size()));
  std::string first(reinterpret_cast<const char*>(&size), sizeof size);
  first += message.substr(0, record - sizeof size);
  message.remove_prefix(first.size() - sizeof size);
  for (std::string_view piece = first; !piece.empty(); message.remove_prefix(piece.size())) {
    std::size_t written = 0;
    expect(SSL_write_ex(tls_.get(), piece.data(), piece.size(), &written) == 1);
    collect_output(tls_.get(), unsent_);
    piece = message.substr(0, record);
  }
}

bool sealed_link::flush() {
  while (sent_ < unsent_.size()) {
    const auto count = ::send(fd(), &unsent_[sent_], unsent_.size() - sent_, MSG_NOSIGNAL);
    if (count < 0 && errno == EAGAIN) return false;
    expect(count > 0 || errno == EINTR);
    sent_ += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  }
  clear(unsent_);
  sent_ = 0;
  return true;
}

void sealed_link::open_records() {
  std::array<char, 16384> plain;
  do {
    std::size_t count = 0;
    if (SSL_read_ex(tls_.get(), plain.data(), plain.size(), &count) != 1) {
      expect(SSL_want_read(tls_.get()) && ERR_peek_error() == 0);
      break;
    }
    received_.append(plain.data(), count);
  } while (SSL_has_pending(tls_.get()) == 1 || BIO_ctrl_pending(SSL_get_rbio(tls_.get())) > 0);
  collect_output(tls_.get(), unsent_);
}

bool sealed_link::receive() {
  if (taken_ > 0) {
    taken_ == received_.size() ? clear(received_) : void(received_.erase(0, taken_));
    taken_ = 0;
  }
  std::array<char, 64U << 10U> bytes;
  const auto count = TEMP_FAILURE_RETRY(::recv(fd(), bytes.data(), bytes.size(), 0));
  if (count < 0 && errno == EAGAIN) return false;
  expect(count > 0 &&
         BIO_write(SSL_get_rbio(tls_.get()), bytes.data(), static_cast<int>(count)) == count);
  // The program that links the library may have left errors of its own.
  if (ERR_peek_error() != 0) ERR_clear_error();
  open_records();
  return true;
}

std::optional<std::string_view> sealed_link::next_message() {
  const auto rest = std::string_view(received_).substr(taken_);
  std::uint32_t size = 0;
  if (rest.size() < sizeof size) return std::nullopt;
  std::memcpy(&size, rest.data(), sizeof size);
  size = ntohl(size);
  expect(size <= longest_message);
  if (rest.size() - sizeof size < size) return std::nullopt;
  taken_ += sizeof size + size;
  return rest.substr(sizeof size, size);
}

}  // namespace faust::peer
