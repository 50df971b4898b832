#include "advert/bridge.hpp"

#include <arpa/inet.h>
#include <libpq-fe.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <faust/error.hpp>
#include <thread>

#include "advert/bytes.hpp"
#include "advert/message_socket.hpp"
#include "advert/stream.hpp"
#include "advert/wire.hpp"

namespace faust::store {
namespace {

bool receive_all(int socket, void* bytes, std::size_t size) {
  return size == 0 || ::recv(socket, bytes, size, MSG_WAITALL) == static_cast<ssize_t>(size);
}

struct startup {
  std::uint32_t version = 0;
  std::string user;
};

// Nothing if the client left.
std::optional<startup> read_startup(const descriptor& client) {
  for (;;) {
    std::array<std::uint32_t, 2> head{};
    if (!receive_all(client.get(), head.data(), sizeof head)) return std::nullopt;
    const std::uint32_t size = ntohl(head[0]);
    if (size < sizeof head || size > wire::largest_startup) return std::nullopt;
    std::string wishes(size - sizeof head, '\0');
    if (!receive_all(client.get(), wishes.data(), wishes.size())) return std::nullopt;
    if (const auto version = ntohl(head[1]); !wire::asks_for_encryption(version)) {
      const auto words = unpack(wishes);
      const auto user = std::find(words.begin(), words.end(), "user");
      return startup{version, words.end() - user > 1 ? user[1] : ""};
    }
    if (client.write("N") != 1) return std::nullopt;
  }
}

void serve(const descriptor& client, session server, const std::string& uri) try {
  sigset_t all;
  sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
  const auto asked = read_startup(client);
  if (!asked) return;
  // A client may ask for fewer rights than the bridge has, but for no others.
  if (asked->user.starts_with("faust_reader_")) server = log_in(uri_for_role(uri, asked->user, ""));
  const auto answer = wire::welcome(asked->version, server);
  if (answer.empty() || client.write(answer) != answer.size()) return;
  pump({client.get(), nullptr}, {PQsocket(server.get()), tls_of(server)});
  // Or libpq's farewell could land in the middle of a message that was cut short.
  ::shutdown(PQsocket(server.get()), SHUT_RDWR);
} catch (const store_unreachable&) {
  // The client finds its connection closed.
}

}  // namespace

descriptor open_bridge(const std::string& uri) {
  session server = log_in(uri);
  tls_of(server);
  auto [theirs, ours] = socket_pair();
  try {
    std::thread(serve, std::move(ours), std::move(server), uri).detach();
  } catch (const std::system_error& failure) {
    throw store_unreachable(std::string("cannot start a thread for the store: ") + failure.what());
  }
  return std::move(theirs);
}

}  // namespace faust::store
