#include "advert/stream.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <array>

namespace faust::store {
namespace {

/// One direction of a pump.
class lane {
 public:
  /// Returns whether anything moved.
  bool carry(socket_stream& from, socket_stream& to) {
    if (unsent_.empty()) unsent_ = {bytes_.data(), from.read(bytes_.data(), bytes_.size())};
    const std::size_t written = unsent_.empty() ? 0 : to.write(unsent_);
    unsent_.remove_prefix(written);
    return written > 0;
  }

 private:
  std::array<char, 64U << 10U> bytes_;
  std::string_view unsent_;
};

}  // namespace

std::size_t socket_stream::read(char* bytes, std::size_t most) {
  if (ended) return 0;
  return tls_ != nullptr ? tls_outcome(SSL_read(tls_, bytes, static_cast<int>(most)), ended)
                         : outcome(::recv(socket_, bytes, most, MSG_DONTWAIT), POLLIN, ended);
}

std::size_t socket_stream::write(std::string_view bytes) {
  if (deaf) return bytes.size();
  const std::size_t written =
      tls_ != nullptr
          ? tls_outcome(SSL_write(tls_, bytes.data(), static_cast<int>(bytes.size())), deaf)
          : outcome(::send(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL),
                    POLLOUT, deaf);
  return deaf ? bytes.size() : written;
}

std::size_t socket_stream::outcome(ssize_t moved, int event, bool& failed) {
  if (moved > 0) return static_cast<std::size_t>(moved);
  failed = moved == 0 || errno != EAGAIN;
  awaited_ |= event;
  return 0;
}

std::size_t socket_stream::tls_outcome(int moved, bool& failed) {
  if (moved > 0) return static_cast<std::size_t>(moved);
  const int why = SSL_get_error(tls_, moved);
  ERR_clear_error();
  failed = why != SSL_ERROR_WANT_READ && why != SSL_ERROR_WANT_WRITE;
  awaited_ |= why == SSL_ERROR_WANT_WRITE ? POLLOUT : POLLIN;
  return 0;
}

void pump(socket_stream client, socket_stream server) {
  lane up;
  lane down;
  for (;;) {
    const bool went_up = up.carry(client, server);
    const bool went_down = down.carry(server, client);
    if (client.ended || server.ended) return;
    std::array awaited{client.take_awaited(), server.take_awaited()};
    if (went_up || went_down) continue;
    if (awaited[1].events == 0) awaited[1].fd = -1;
    ::poll(awaited.data(), awaited.size(), -1);
    // A client that hangs up is not kept waiting for a server that does not read.
    if ((awaited[0].revents & POLLHUP) != 0 && awaited[0].events == 0 && awaited[1].revents == 0)
      return;
  }
}

}  // namespace faust::store
