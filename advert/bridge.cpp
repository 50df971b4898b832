#include "advert/bridge.hpp"

#include <arpa/inet.h>
#include <libpq-fe.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <faust/error.hpp>
#include <thread>

#include "advert/message_socket.hpp"
#include "advert/stream.hpp"
#include "advert/wire.hpp"

namespace faust::store {
namespace {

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
    if (size < sizeof head || size > wire::largest_startup) return false;
    std::string wishes(size - sizeof head, '\0');
    if (!receive_all(client.get(), wishes.data(), wishes.size())) return false;
    version = ntohl(head[1]);
    if (!wire::asks_for_encryption(version)) break;
    if (client.write("N") != 1) return false;
  }
  const auto answer = wire::welcome(version, server);
  return !answer.empty() && client.write(answer) == answer.size();
}

void serve(const descriptor& client, const session& server, ssl_st* tls) {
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
  ssl_st* tls = tls_of(server);
  auto [theirs, ours] = socket_pair();
  try {
    std::thread(serve, std::move(ours), std::move(server), tls).detach();
  } catch (const std::system_error& failure) {
    throw store_unreachable(std::string("cannot start a thread for the store: ") + failure.what());
  }
  return std::move(theirs);
}

}  // namespace faust::store
