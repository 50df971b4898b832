#include "advert/message_socket.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <faust/error.hpp>

namespace faust::store {
namespace {

constexpr std::size_t header_size = 1 + sizeof(std::size_t);

/// Bytes that may carry one descriptor.
struct envelope {
  envelope(char* bytes, std::size_t size) : body{bytes, size} {
    header.msg_iov = &body;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }

  void enclose(int fd) {
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof fd);
    std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    if (fd < 0) header.msg_controllen = 0;
  }

  iovec body;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
};

}  // namespace

std::pair<descriptor, descriptor> socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw error("cannot make a socket: " + system_message());
  return {descriptor(ends[0]), descriptor(ends[1])};
}

bool message_socket::send_bytes(char kind, std::string_view body, int enclosed) const {
  const auto size = body.size();
  std::string frame(1, kind);
  frame.append(reinterpret_cast<const char*>(&size), sizeof size).append(body);
  for (std::size_t done = 0; done < frame.size();) {
    envelope rest(&frame[done], frame.size() - done);
    rest.enclose(done == 0 ? enclosed : -1);
    const ssize_t sent = ::sendmsg(fd(), &rest.header, MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    done += sent < 0 ? 0 : static_cast<std::size_t>(sent);
  }
  return true;
}

bool message_socket::fill(bool wait) {
  std::array<char, 32768> buffer;
  envelope next(buffer.data(), buffer.size());
  const ssize_t got = ::recvmsg(fd(), &next.header, MSG_CMSG_CLOEXEC | (wait ? 0 : MSG_DONTWAIT));
  if (got <= 0) return got < 0 && (errno == EAGAIN || errno == EINTR);
  received_.append(buffer.data(), static_cast<std::size_t>(got));
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&next.header)) {
    int passed = -1;
    std::memcpy(&passed, CMSG_DATA(rights), sizeof passed);
    enclosed_ = descriptor(passed);
  }
  return true;
}

std::optional<std::pair<char, std::string>> message_socket::take_bytes() {
  if (received_.size() < header_size) return std::nullopt;
  std::size_t size = 0;
  std::memcpy(&size, &received_[1], sizeof size);
  if (received_.size() - header_size < size) return std::nullopt;
  std::pair next(received_[0], received_.substr(header_size, size));
  received_.erase(0, header_size + size);
  return next;
}

}  // namespace faust::store
