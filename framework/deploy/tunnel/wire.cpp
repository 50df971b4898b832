#include "framework/deploy/tunnel/wire.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "advert/descriptor.hpp"

namespace faust::deploy {
namespace {

// More than a frame from every connection: only a peer that asks and never reads gets here.
constexpr std::size_t most_unsent = 32U << 20U;
constexpr auto closed = "the other end closed the connection";

bool is_socket(int fd) {
  struct stat status {};
  return ::fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode);
}

// A pipe has no MSG_NOSIGNAL, and what SIGPIPE does is the application's to choose.
ssize_t write_to_pipe(int fd, std::string_view bytes) {
  sigset_t broken_pipe;
  sigset_t before;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  ::pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  const ssize_t written = ::write(fd, bytes.data(), bytes.size());
  const int code = errno;
  const timespec at_once{};
  if (written != std::ssize(bytes)) ::sigtimedwait(&broken_pipe, nullptr, &at_once);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = code;
  return written;
}

}  // namespace

wire::wire(int from_far, int to_far)
    : from_far_(from_far),
      to_far_(to_far),
      from_flags_(::fcntl(from_far, F_GETFL)),
      to_flags_(::fcntl(to_far, F_GETFL)),
      writes_to_socket_(is_socket(to_far)),
      received_(4 * frame::largest_payload, '\0') {
  ::fcntl(from_far_, F_SETFL, from_flags_ | O_NONBLOCK);
  ::fcntl(to_far_, F_SETFL, to_flags_ | O_NONBLOCK);
}

wire::~wire() {
  ::fcntl(from_far_, F_SETFL, from_flags_);
  ::fcntl(to_far_, F_SETFL, to_flags_);
}

void wire::put(const frame& one) {
  if (unsent_.size() > most_unsent) throw tunnel_ended("the other end does not read");
  append_frame(unsent_, one);
}

bool wire::flush() {
  if (unsent_.empty() || write_failure_) return false;
  const ssize_t written = writes_to_socket_
                              ? ::send(to_far_, unsent_.data(), unsent_.size(), MSG_NOSIGNAL)
                              : write_to_pipe(to_far_, unsent_);
  if (written > 0) {
    unsent_.erase(0, static_cast<std::size_t>(written));
  } else if (errno == EPIPE || errno == ECONNRESET) {
    write_failure_ = closed;
  } else if (errno != EAGAIN && errno != EINTR) {
    write_failure_ = "cannot write to the other end: " + store::system_message();
  }
  return written > 0;
}

bool wire::fill() {
  const std::size_t kept = unread_.size();
  if (kept > 0) std::memmove(received_.data(), unread_.data(), kept);
  const ssize_t got = ::read(from_far_, &received_[kept], received_.size() - kept);
  unread_ = {received_.data(), kept + (got > 0 ? static_cast<std::size_t>(got) : 0)};
  if (got > 0) return true;
  if (got == 0 || errno == ECONNRESET) throw tunnel_ended(closed);
  if (errno != EAGAIN && errno != EINTR)
    throw tunnel_ended("cannot read from the other end: " + store::system_message());
  // Reported only now, so that the other end's last messages are delivered.
  if (write_failure_) throw tunnel_ended(*write_failure_);
  return false;
}

}  // namespace faust::deploy
