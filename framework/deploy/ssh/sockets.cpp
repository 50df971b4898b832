#include "framework/deploy/ssh/sockets.hpp"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <csignal>
#include <future>
#include <thread>

#include "framework/deploy/ssh/failures.hpp"

namespace faust::ssh {
namespace {

using std::chrono::steady_clock;

// The resolver cannot be given a deadline, so a slow one is left to finish on its own.
std::shared_ptr<addrinfo> addresses_of(const leg& machine, deadline limit) {
  std::packaged_task look_up([plain = machine.plain] {
    block_signals();
    addrinfo wanted{};
    wanted.ai_socktype = SOCK_STREAM;
    addrinfo* found = nullptr;
    const int problem =
        ::getaddrinfo(plain.host.c_str(), std::to_string(plain.port).c_str(), &wanted, &found);
    return std::pair(problem, problem == 0 ? std::shared_ptr<addrinfo>(found, ::freeaddrinfo)
                                           : std::shared_ptr<addrinfo>());
  });
  auto answer = look_up.get_future();
  std::thread(std::move(look_up)).detach();
  if (answer.wait_until(limit) != std::future_status::ready)
    throw unreachable(machine, "the name server does not answer");
  const auto [problem, found] = answer.get();
  if (problem != 0) throw unreachable(machine, ::gai_strerror(problem));
  return found;
}

// Returns the error number.
int connect_within(int socket, const addrinfo& address, deadline limit) {
  if (::connect(socket, address.ai_addr, address.ai_addrlen) == 0) return 0;
  if (errno != EINPROGRESS) return errno;
  std::array watched{pollfd{socket, POLLOUT, 0}};
  if (!await(watched, limit)) return ETIMEDOUT;
  int problem = 0;
  socklen_t size = sizeof problem;
  ::getsockopt(socket, SOL_SOCKET, SO_ERROR, &problem, &size);
  return problem;
}

// Probes keep a NAT's entry alive, and give a silent peer five minutes.
void tune(int socket) {
  for (const auto& [level, name, value] : {std::array<int, 3>{IPPROTO_TCP, TCP_NODELAY, 1},
                                           {SOL_SOCKET, SO_KEEPALIVE, 1},
                                           {IPPROTO_TCP, TCP_KEEPIDLE, 60},
                                           {IPPROTO_TCP, TCP_KEEPINTVL, 30},
                                           {IPPROTO_TCP, TCP_KEEPCNT, 8}}) {
    ::setsockopt(socket, level, name, &value, sizeof value);
  }
}

}  // namespace

store::descriptor connect_to(const leg& machine, deadline limit) {
  const auto addresses = addresses_of(machine, limit);
  int problem = 0;
  for (const addrinfo* address = addresses.get(); address != nullptr; address = address->ai_next) {
    store::descriptor socket(
        ::socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    const auto share =
        address->ai_next == nullptr ? limit : limit - (limit - steady_clock::now()) * 2 / 3;
    problem = socket ? connect_within(socket.get(), *address, share) : errno;
    if (problem != 0) continue;
    tune(socket.get());
    return socket;
  }
  throw unreachable(machine, store::system_message(problem));
}

store::descriptor connect_to_local(const std::string& path) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  if (path.empty() || path.size() >= sizeof address.sun_path) return {};
  path.copy(address.sun_path, path.size());
  store::descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (::connect(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
    return {};
  return socket;
}

std::pair<store::descriptor, store::descriptor> socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw failure(failure::kind::unreachable, "cannot make a socket: " + store::system_message());
  return {store::descriptor(ends[0]), store::descriptor(ends[1])};
}

store::descriptor duplicate(int fd) {
  store::descriptor copy(::fcntl(fd, F_DUPFD_CLOEXEC, 3));
  if (!copy)
    throw failure(failure::kind::unreachable, "cannot copy a socket: " + store::system_message());
  return copy;
}

void make_nonblocking(int fd) { ::fcntl(fd, F_SETFL, ::fcntl(fd, F_GETFL) | O_NONBLOCK); }

bool await(std::span<pollfd> watched, deadline limit) {
  for (;;) {
    int timeout = -1;
    if (limit != deadline::max()) {
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(limit - steady_clock::now());
      timeout = std::max(0, static_cast<int>(left.count()));
    }
    const int ready = ::poll(watched.data(), watched.size(), timeout);
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

void stop_signal::raise() const { ::shutdown(ends_.first.get(), SHUT_WR); }

void block_signals() {
  sigset_t all;
  sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

}  // namespace faust::ssh
