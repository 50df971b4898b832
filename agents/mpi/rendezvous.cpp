#include "agents/mpi/rendezvous.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <thread>

#include "advert/digest.hpp"
#include "agents/cache/endpoint.hpp"
#include "agents/cache/peer_channel.hpp"

namespace faust::agent {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

constexpr int ports_tried = 4;
constexpr auto patience = 3s;

// Below the ports that Linux gives to outgoing connections.
int port_for(const std::string& key, int choice) {
  return 20'000 + std::stoi(store::digest_of(fmt::format("port {} {}", choice, key)).substr(0, 6), nullptr, 16) % 12'000;
}

void answer(store::descriptor socket, const std::string& key, const std::filesystem::path& folder) {
  try {
    peer_channel channel(std::move(socket), peer_channel::side::server, key, "mpi", patience);
    channel.send_message("=" + store::read_file(folder / ("daemon-" + channel.receive_message())).value_or(""));
  } catch (const error&) {
    return;
  }
}

std::string ask(store::descriptor socket, const std::string& key, const std::string& own_address) {
  try {
    peer_channel channel(std::move(socket), peer_channel::side::client, key, "mpi", patience);
    channel.send_message(own_address);
    return channel.receive_message().substr(1);
  } catch (const channel_broken&) {
    return "";
  }
}

}  // namespace

void serve_daemon_commands(const std::string& key, std::filesystem::path folder) {
  store::descriptor socket;
  for (int choice = 0; choice < ports_tried && !socket; ++choice) socket = listen_for_peers(port_for(key, choice), true).socket;
  if (!socket) throw error("found no free port for the other ranks to reach rank 0; run the job again");
  std::thread([key, socket = std::move(socket), folder = std::move(folder)] {
    for (;;) {
      if (store::descriptor caller(::accept4(socket.get(), nullptr, nullptr, SOCK_CLOEXEC)); caller)
        std::thread(answer, std::move(caller), key, folder).detach();
    }
  }).detach();
}

std::string fetch_daemon_command(const std::string& key, const std::string& first_address,
                                 const std::string& own_address) {
  const auto began = clock::now();
  auto last_heard = began;
  for (auto pause = 10ms; clock::now() < began + 6h; pause = std::min(pause * 3 / 2, 1000ms)) {
    for (int choice = 0; choice < ports_tried; ++choice) {
      errno = 0;
      const auto tried_at = clock::now();
      auto sockets = connect_to(fmt::format("{} elsewhere {}", port_for(key, choice), first_address), patience);
      // A refusal comes at once, and shows that there is a route.
      if (errno != ENETUNREACH && clock::now() < tried_at + 2s) last_heard = clock::now();
      if (sockets.empty()) continue;
      if (auto command = ask(std::move(sockets[0]), key, own_address); !command.empty()) return command;
    }
    if (clock::now() > last_heard + 30s) break;
    std::this_thread::sleep_for(pause);
  }
  throw error(fmt::format(
      "cannot reach rank 0 at {}, port {}; MPI needs TCP between its hosts, so choose some that have it with --on",
      first_address, port_for(key, 0)));
}

}  // namespace faust::agent
