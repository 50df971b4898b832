#include "advert/bridge.hpp"

#include <arpa/inet.h>
#include <libpq-fe.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <faust/error.hpp>
#include <thread>

#include "advert/login.hpp"

namespace faust::store {
namespace {

constexpr std::uint32_t protocol_3_0 = 3U << 16U;
constexpr std::uint32_t tls_request = 80877103;
constexpr std::uint32_t gssapi_request = 80877104;
constexpr std::uint32_t largest_startup = 10'000;

constexpr std::array reported_parameters{"application_name",
                                         "client_encoding",
                                         "DateStyle",
                                         "default_transaction_read_only",
                                         "in_hot_standby",
                                         "integer_datetimes",
                                         "IntervalStyle",
                                         "is_superuser",
                                         "scram_iterations",
                                         "search_path",
                                         "server_encoding",
                                         "server_version",
                                         "session_authorization",
                                         "standard_conforming_strings",
                                         "TimeZone"};

std::string word(std::size_t value) {
  const std::uint32_t bytes = htonl(static_cast<std::uint32_t>(value));
  return {reinterpret_cast<const char*>(&bytes), sizeof bytes};
}

std::string message(char type, const std::string& body) {
  return type + word(4 + body.size()) + body;
}

bool receive_all(int socket, void* bytes, std::size_t size) {
  return size == 0 || ::recv(socket, bytes, size, MSG_WAITALL) == static_cast<ssize_t>(size);
}

// Does the server's part of a login. False if the client left, or wants no session.
bool welcome(const descriptor& client, const session& server) {
  std::uint32_t version = 0;
  for (;;) {
    std::array<std::uint32_t, 2> head{};
    if (!receive_all(client.get(), head.data(), sizeof head)) return false;
    const std::uint32_t size = ntohl(head[0]);
    if (size < sizeof head || size > largest_startup) return false;
    std::string wishes(size - sizeof head, '\0');
    if (!receive_all(client.get(), wishes.data(), wishes.size())) return false;
    version = ntohl(head[1]);
    if (version != tls_request && version != gssapi_request) break;
    if (client.write("N") != 1) return false;
  }
  if (version >> 16U != 3) return false;

  std::string answer = version == protocol_3_0 ? "" : message('v', word(protocol_3_0) + word(0));
  answer += message('R', word(0));
  for (const char* name : reported_parameters) {
    if (const char* value = PQparameterStatus(server.get(), name))
      answer += message('S', std::string(name) + '\0' + value + '\0');
  }
  answer += message('K', word(0) + word(0)) + message('Z', "I");
  return client.write(answer) == answer.size();
}

/// A socket that never blocks, in TLS or not. A call that moves nothing notes what it waits for.
class side {
 public:
  side(int socket, SSL* tls) : socket_(socket), tls_(tls) {}

  std::size_t read(char* bytes, std::size_t most) {
    if (ended) return 0;
    return tls_ != nullptr ? tls_outcome(SSL_read(tls_, bytes, static_cast<int>(most)), ended)
                           : outcome(::recv(socket_, bytes, most, MSG_DONTWAIT), POLLIN, ended);
  }

  std::size_t write(std::string_view bytes) {
    if (deaf) return bytes.size();
    const std::size_t written =
        tls_ != nullptr
            ? tls_outcome(SSL_write(tls_, bytes.data(), static_cast<int>(bytes.size())), deaf)
            : outcome(::send(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL),
                      POLLOUT, deaf);
    return deaf ? bytes.size() : written;
  }

  pollfd take_awaited() { return {socket_, static_cast<short>(std::exchange(awaited_, 0)), 0}; }

  bool ended = false;
  bool deaf = false;  // what it said before, such as why it left, is still to be read

 private:
  std::size_t outcome(ssize_t moved, int event, bool& failed) {
    if (moved > 0) return static_cast<std::size_t>(moved);
    failed = moved == 0 || errno != EAGAIN;
    awaited_ |= event;
    return 0;
  }

  std::size_t tls_outcome(int moved, bool& failed) {
    if (moved > 0) return static_cast<std::size_t>(moved);
    const int why = SSL_get_error(tls_, moved);
    ERR_clear_error();
    failed = why != SSL_ERROR_WANT_READ && why != SSL_ERROR_WANT_WRITE;
    awaited_ |= why == SSL_ERROR_WANT_WRITE ? POLLOUT : POLLIN;
    return 0;
  }

  int socket_;
  SSL* tls_;
  int awaited_ = 0;
};

/// One direction of the bridge.
class lane {
 public:
  /// Returns whether anything moved.
  bool carry(side& from, side& to) {
    if (unsent_.empty()) unsent_ = {bytes_.data(), from.read(bytes_.data(), bytes_.size())};
    const std::size_t written = unsent_.empty() ? 0 : to.write(unsent_);
    unsent_.remove_prefix(written);
    return written > 0;
  }

 private:
  std::array<char, 64U << 10U> bytes_;
  std::string_view unsent_;
};

void pump(side client, side server) {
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

void serve(const descriptor& client, const session& server, SSL* tls) {
  sigset_t all;
  sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
  if (!welcome(client, server)) return;
  pump({client.get(), nullptr}, {PQsocket(server.get()), tls});
  // Or libpq's farewell could land in the middle of a message that was cut short.
  ::shutdown(PQsocket(server.get()), SHUT_RDWR);
}

}  // namespace

descriptor open_bridge(const std::string& uri) {
  session server = log_in(uri);
  SSL* tls = tls_of(server);
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw store_unreachable("cannot make a socket for the store: " + system_message());
  descriptor theirs(ends[0]);
  try {
    std::thread(serve, descriptor(ends[1]), std::move(server), tls).detach();
  } catch (const std::system_error& failure) {
    throw store_unreachable(std::string("cannot start a thread for the store: ") + failure.what());
  }
  return theirs;
}

}  // namespace faust::store
