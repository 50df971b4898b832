#include "agents/mpi/rendezvous.hpp"

#include <fmt/core.h>
#include <netdb.h>
#include <sys/socket.h>

#include <algorithm>
#include <memory>
#include <thread>

#include "advert/bytes.hpp"
#include "advert/digest.hpp"
#include "agents/cache/listening.hpp"

namespace faust::agent::mpi {
namespace {

using namespace std::chrono_literals;
using store::descriptor;

constexpr int port_choices = 4;
constexpr auto answer_within = 5s;
constexpr std::chrono::milliseconds route_within = 30s;

struct call {
  descriptor socket;
  int problem = 0;
};

// Unlike peer::connect_to(), it tells a host that refuses from one that cannot be reached.
call dial(const std::string& address, int port, std::chrono::milliseconds patience) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (::getaddrinfo(address.c_str(), std::to_string(port).c_str(), &hints, &found) != 0)
    return {{}, EHOSTUNREACH};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> target(found, ::freeaddrinfo);
  descriptor socket(::socket(target->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval limit{patience.count() / 1000, patience.count() % 1000 * 1000};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  if (::connect(socket.get(), target->ai_addr, target->ai_addrlen) == 0) return {std::move(socket)};
  return {{}, errno == EINPROGRESS ? ETIMEDOUT : errno};
}

std::optional<link> greet(descriptor socket, const gang& of) {
  try {
    link hub(std::move(socket), peer::side::client, of);
    if (hub.receive()) return hub;
  } catch (const peer::channel_broken&) {
    // Another program has this port.
  }
  return std::nullopt;
}

}  // namespace

link::link(descriptor socket, peer::side role, const gang& of)
    : fd_(socket.get()), channel_(std::move(socket), role, of.key, "mpi", answer_within) {}

void link::send(const message& news) {
  try {
    channel_.send_message(
        store::pack({std::to_string(static_cast<int>(news.what)), std::to_string(news.rank),
                     std::to_string(news.code), news.text}));
  } catch (const peer::channel_broken&) {
    return;
  }
}

std::optional<message> link::receive() {
  try {
    const auto parts = store::unpack(channel_.receive_message());
    return message{static_cast<message::kind>(std::stoi(parts.at(0))), std::stoul(parts.at(1)),
                   std::stoi(parts.at(2)), parts.at(3)};
  } catch (const peer::channel_broken&) {
    return std::nullopt;
  }
}

// Below the ports that Linux gives to outgoing connections.
int hub_port(const std::string& key, int choice) {
  const auto digest = store::digest_of(fmt::format("port {} {}", choice, key));
  return 20'000 + std::stoi(digest.substr(0, 6), nullptr, 16) % 12'000;
}

descriptor listen_for_members(const gang& of) {
  for (int choice = 0; choice < port_choices; ++choice) {
    if (auto socket = listen_for_peers(hub_port(of.key, choice), true).socket) return socket;
  }
  throw error(
      fmt::format("{} found no free port for the other ranks; run the job again", of.name_of(0)));
}

std::optional<link> admit(const descriptor& listener, const gang& of) {
  descriptor socket(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!socket && errno == EMFILE)
    throw error(of.name_of(0) + " may not open a socket for each rank; raise `ulimit -n` there");
  try {
    link caller(std::move(socket), peer::side::server, of);
    caller.send({message::kind::welcome, 0, 0, ""});
    return caller;
  } catch (const peer::channel_broken&) {
    return std::nullopt;
  }
}

link reach_hub(const gang& of) {
  const auto address = of.addresses[of.rank] == of.addresses[0] ? "127.0.0.1" : of.addresses[0];
  const auto route_patience = std::clamp<std::chrono::milliseconds>(of.patience, 1s, route_within);
  const auto began = clock::now();
  auto last_heard = began;
  bool has_said = false;
  for (auto pause = 5ms;; pause = std::min(pause * 3 / 2, 1000ms)) {
    for (int choice = 0; choice < port_choices; ++choice) {
      const int port = hub_port(of.key, choice);
      auto [socket, problem] = dial(address, port, answer_within);
      if (auto hub = socket ? greet(std::move(socket), of) : std::nullopt) return std::move(*hub);
      if (problem == 0 || problem == ECONNREFUSED) last_heard = clock::now();
      if (clock::now() < last_heard + route_patience) continue;
      throw error(fmt::format(
          "{} cannot reach {} at {}, port {}: {}; MPI needs TCP between its hosts, so choose "
          "some that have it with --on",
          of.name_of(of.rank), of.name_of(0), address, port, store::system_message(problem)));
    }
    if (last_heard > began + of.patience) {
      throw error(fmt::format(
          "{} did not answer at {} within {}; if it needs longer to start, set FAUST_MPI_WAIT",
          of.name_of(0), address, in_words(of.patience)));
    }
    if (clock::now() > began + long_wait && !std::exchange(has_said, true)) {
      say(fmt::format("waiting up to {} for {}, which is yet to start or behind a firewall",
                      in_words(of.patience), of.name_of(0)));
    }
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace faust::agent::mpi
