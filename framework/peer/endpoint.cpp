#include "framework/peer/endpoint.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "advert/location.hpp"
#include "framework/formats/text.hpp"

namespace faust::peer {
namespace {

using store::descriptor;

constexpr std::size_t most_addresses = 8;

// Agents with the same one share their loopback.
std::string own_network() {
  struct stat status {};
  ::stat("/proc/self/ns/net", &status);
  return fmt::format("{:.8}-{}", store::boot_id(), status.st_ino);
}

std::vector<std::string> own_addresses() {
  std::vector<std::string> addresses;
  ifaddrs* all = nullptr;
  if (::getifaddrs(&all) != 0) return addresses;
  for (const ifaddrs* each = all; each != nullptr && addresses.size() < most_addresses;
       each = each->ifa_next) {
    if (each->ifa_addr == nullptr || (each->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
      continue;
    std::array<char, NI_MAXHOST> text{};
    const auto family = each->ifa_addr->sa_family;
    if ((family == AF_INET || family == AF_INET6) &&
        ::getnameinfo(each->ifa_addr,
                      family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6), text.data(),
                      text.size(), nullptr, 0, NI_NUMERICHOST) == 0 &&
        !std::string_view(text.data()).starts_with("fe80:") &&
        !std::string_view(text.data()).starts_with("169.254."))
      addresses.emplace_back(text.data());
  }
  ::freeifaddrs(all);
  return addresses;
}

template <class Use>
descriptor socket_at(const std::string& address, const std::string& port, int flags, Use use) {
  addrinfo hints{};
  hints.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (::getaddrinfo(address.c_str(), port.c_str(), &hints, &found) != 0) return {};
  descriptor socket(::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | flags, 0));
  const bool usable = socket && use(socket.get(), found->ai_addr, found->ai_addrlen);
  ::freeaddrinfo(found);
  return usable ? std::move(socket) : descriptor();
}

}  // namespace

std::string own_network_and_addresses() {
  return own_network() + " " + formats::joined(own_addresses(), " ");
}

listening_socket listen_on(std::optional<int> port) {
  if (port == 0) return {};
  const auto number = std::to_string(port.value_or(0));
  const auto bind = [](int socket, const sockaddr* address, socklen_t size) {
    const int on = 1;
    const int off = 0;
    ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    ::setsockopt(socket, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    return ::bind(socket, address, size) == 0 && ::listen(socket, SOMAXCONN) == 0;
  };
  auto socket = socket_at("::", number, 0, bind);
  if (!socket) socket = socket_at("0.0.0.0", number, 0, bind);
  sockaddr_in6 bound{};  // the port lies alike in both families
  socklen_t size = sizeof bound;
  if (!socket || ::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&bound), &size) != 0)
    return {{}, "-", fmt::format("cannot listen on port {}: {}", number, store::system_message())};
  return {std::move(socket),
          fmt::format("{} {}", ntohs(bound.sin6_port), own_network_and_addresses())};
}

std::vector<descriptor> connect_to(const std::string& endpoint,
                                   std::chrono::milliseconds patience) {
  const auto words = formats::split(endpoint, ' ');
  if (words.size() < 2) return {};
  std::vector<std::string> addresses{"127.0.0.1"};
  if (words[1] != own_network()) {
    // Many machines give the same address to a bridge of their own.
    const auto own = own_addresses();
    addresses.assign(words.begin() + 2, words.end());
    std::erase_if(addresses,
                  [&](const auto& address) { return std::ranges::count(own, address) > 0; });
  }
  std::vector<descriptor> tries;
  std::vector<pollfd> waiting;
  for (const auto& address : addresses) {
    auto socket =
        socket_at(address, std::string(words[0]), SOCK_NONBLOCK, [](int fd, auto to, auto size) {
          return ::connect(fd, to, size) == 0 || errno == EINPROGRESS;
        });
    if (!socket) continue;
    waiting.push_back({socket.get(), POLLOUT, 0});
    tries.push_back(std::move(socket));
  }

  std::vector<descriptor> made;
  for (auto left = tries.size();
       made.empty() && left > 0 &&
       ::poll(waiting.data(), waiting.size(), static_cast<int>(patience.count())) > 0;) {
    for (std::size_t n = 0; n < waiting.size(); ++n) {
      if (waiting[n].revents == 0) continue;
      if (waiting[n].revents == POLLOUT && ::fcntl(waiting[n].fd, F_SETFL, 0) == 0)
        made.push_back(std::move(tries[n]));
      waiting[n].fd = -1;
      --left;
    }
  }
  return made;
}

}  // namespace faust::peer
