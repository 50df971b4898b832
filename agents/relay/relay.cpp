#include "agents/relay/relay.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <thread>

#include "advert/bytes.hpp"
#include "advert/connection.hpp"
#include "advert/pooler.hpp"
#include "advert/stream.hpp"
#include "agents/cache/listening.hpp"
#include "agents/log.hpp"
#include "framework/deploy/tunnel/tunnel.hpp"
#include "framework/formats/text.hpp"
#include "framework/peer/channel.hpp"

namespace faust::agent {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using store::descriptor;

struct relay_address {
  std::string endpoint;
  std::string key;

  static relay_address of(const fs::path& head_folder) {
    auto parts = store::unpack(store::read_file(head_folder / "relay").value_or(""));
    parts.resize(2);
    return {parts[0], parts[1]};
  }
};

std::shared_ptr<ssl_st> secure(int socket, peer::side role, const std::string& key) {
  const int on = 1;
  const int quiet_seconds = 20;
  const int probe_seconds = 5;
  ::setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  ::setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &quiet_seconds, sizeof quiet_seconds);
  ::setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &probe_seconds, sizeof probe_seconds);
  return peer::keyed_tls(socket, role, key + " relay");
}

struct uplink {
  descriptor socket;
  std::shared_ptr<ssl_st> tls;
};

// The address is read anew each time, since a head that was restarted may have another.
std::optional<uplink> dial(const fs::path& head_folder) {
  const auto [endpoint, key] = relay_address::of(head_folder);
  for (auto& socket : peer::connect_to(endpoint, 3s)) {
    const timeval limit{15, 0};
    ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    auto tls = secure(socket.get(), peer::side::client, key);
    if (SSL_do_handshake(tls.get()) == 1 && ::fcntl(socket.get(), F_SETFL, O_NONBLOCK) == 0)
      return uplink{std::move(socket), std::move(tls)};
    ERR_clear_error();
  }
  return std::nullopt;
}

void carry(const descriptor& client, const fs::path& head_folder) {
  if (const auto head = dial(head_folder))
    store::pump({client.get(), nullptr}, {head->socket.get(), head->tls.get()});
}

[[noreturn]] void accept_clients(const descriptor& listening, const fs::path& head_folder) {
  for (;;) {
    descriptor client(::accept4(listening.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (client) {
      std::thread(carry, std::move(client), head_folder).detach();
    } else {
      std::this_thread::sleep_for(100ms);
    }
  }
}

std::string describe(const std::string& endpoint) {
  const auto words = formats::split(endpoint, ' ');
  if (words.size() < 3) return "no address";
  return fmt::format("port {} of {}", words[0],
                     formats::joined({words.begin() + 2, words.end()}, ", "));
}

}  // namespace

void open_relay(const store::location& where, const fs::path& head_folder,
                std::optional<int> port) {
  auto [endpoint, key] = relay_address::of(head_folder);
  // A node's view of the folder may lag, so the last port is best.
  auto opened = listen_for_peers(
      port.value_or(static_cast<int>(std::strtol(endpoint.c_str(), nullptr, 10))), true);
  if (!opened.socket && !port) opened = listen_for_peers(std::nullopt, true);
  if (!opened.socket) {
    throw invalid_input(
        fmt::format("cannot listen for its nodes on port {}: {}; give the host another relay_port",
                    port.value_or(0), store::system_message()));
  }
  if (key.empty()) {
    for (int n = 0; n < 4; ++n) key += fmt::format("{:016x}", store::random_token());
  }
  store::write_file(head_folder / "relay", store::pack({opened.endpoint, key}));
  log::info("relaying for nodes at " + describe(opened.endpoint));
  std::thread(store::serve_pooled, std::move(opened.socket), where.uri(),
              [secret = key](int socket) { return secure(socket, peer::side::server, secret); })
      .detach();
}

std::string open_uplink(const fs::path& head_folder, const fs::path& node_folder,
                        std::chrono::seconds patience) {
  for (const auto deadline = store::clock::now() + patience; !dial(head_folder);
       std::this_thread::sleep_for(500ms)) {
    if (store::clock::now() < deadline) continue;
    throw error(
        fmt::format("{} cannot reach its head node at {}; if only some ports are open to nodes, "
                    "give the head one as its relay_port",
                    store::machine_name(), describe(relay_address::of(head_folder).endpoint)));
  }
  std::thread(accept_clients, deploy::listen_as_store(node_folder), head_folder).detach();
  return store::socket_uri(node_folder);
}

}  // namespace faust::agent
