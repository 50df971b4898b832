#include "framework/deploy/tunnel/passage.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>

namespace faust::deploy {

void passage::attach(store::descriptor socket) {
  attached_ = true;
  socket_ = std::move(socket);
  if (socket_) {
    deliver();
  } else {
    stop_sending();
    stop_taking();
  }
}

void passage::receive(const frame& one) {
  if (one.what == frame::kind::data) {
    if (got_end_ || one.payload.size() > may_receive_)
      throw tunnel_ended("the other end sent more than it was allowed to");
    may_receive_ -= one.payload.size();
    keep(one.payload.substr(socket_ && held_.empty() ? write_some(one.payload) : 0));
  } else if (one.what == frame::kind::credit) {
    may_send_ += credit_step;
    if (may_send_ > window) throw tunnel_ended("the other end took more than it was sent");
  } else if (one.what == frame::kind::end) {
    got_end_ = true;
    if (socket_) deliver();
  } else {
    stop_sending();
    if (socket_) ::shutdown(socket_.get(), SHUT_RD);
  }
}

pollfd passage::awaited() const {
  const bool reads = !sent_end_ && may_send_ > 0 && far_->is_clear();
  const auto events = static_cast<short>((reads ? POLLIN : 0) | (held_.empty() ? 0 : POLLOUT));
  // With no events it still hears of a hang-up, which is news only once.
  return {events == 0 && deaf_ ? -1 : socket_.get(), events, 0};
}

void passage::serve(short events) {
  if ((events & POLLOUT) != 0) deliver();
  if ((events & POLLIN) != 0) forward();
  if ((events & (POLLHUP | POLLERR | POLLNVAL)) == 0) return;
  stop_taking();
  if ((events & POLLNVAL) != 0) stop_sending();
}

void passage::forward() {
  if (sent_end_) return;
  std::array<char, frame::largest_payload> bytes;
  const ssize_t got =
      ::recv(socket_.get(), bytes.data(), std::min(bytes.size(), may_send_), MSG_DONTWAIT);
  if (got > 0) {
    may_send_ -= static_cast<std::size_t>(got);
    far_->put({frame::kind::data, number_, {bytes.data(), static_cast<std::size_t>(got)}});
  } else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
    stop_sending();
  }
}

void passage::keep(std::string_view bytes) {
  if (bytes.empty() || deaf_) return;
  // Joined, or a window full of tiny frames would cost many times its size.
  if (held_.empty() || held_.back().size() >= frame::largest_payload / 2) held_.emplace_back();
  held_.back() += bytes;
}

void passage::deliver() {
  while (!held_.empty()) {
    const std::size_t written = write_some(held_.front());
    if (deaf_) return;
    if (!held_.front().erase(0, written).empty()) return;
    held_.pop_front();
  }
  if (got_end_) ::shutdown(socket_.get(), SHUT_WR);
}

std::size_t passage::write_some(std::string_view bytes) {
  if (deaf_) return 0;
  const ssize_t written =
      ::send(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (written < 0) {
    if (errno != EAGAIN && errno != EINTR) stop_taking();
    return 0;
  }
  for (uncredited_ += static_cast<std::size_t>(written); uncredited_ >= credit_step;
       uncredited_ -= credit_step) {
    may_receive_ += credit_step;
    far_->put({frame::kind::credit, number_});
  }
  return static_cast<std::size_t>(written);
}

void passage::stop_sending() {
  if (!std::exchange(sent_end_, true)) far_->put({frame::kind::end, number_});
}

void passage::stop_taking() {
  held_.clear();
  if (!std::exchange(deaf_, true)) far_->put({frame::kind::deaf, number_});
}

}  // namespace faust::deploy
