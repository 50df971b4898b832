#include "framework/deploy/ssh/channel_pump.hpp"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>

namespace faust::ssh {
namespace {

constexpr std::size_t any_amount = std::size_t{1} << 40U;

// What a command has yet to read waits in sshd, whose buffer is copied anew for each packet by
// which it grows: filling the whole window costs the host more than unpacking an agent. So no more
// is sent ahead than the link needs. Other servers may open their window only once much of it is
// used.
std::size_t enough_ahead(const libssh_session& session) {
  constexpr std::size_t least = std::size_t{384} << 10U;
  constexpr std::size_t bytes_a_microsecond = 250;
  tcp_info link{};
  socklen_t size = sizeof link;
  if (ssh_get_openssh_version(session.get()) < SSH_VERSION_INT(5, 0, 0) ||
      ::getsockopt(session.socket(), IPPROTO_TCP, TCP_INFO, &link, &size) != 0 ||
      size < offsetof(tcp_info, tcpi_min_rtt) + sizeof link.tcpi_min_rtt)
    return any_amount;
  return least + link.tcpi_min_rtt * bytes_a_microsecond;
}

}  // namespace

channel_pump::channel_pump(libssh_session& session, ssh_channel channel, int local,
                           error_tail& errors)
    : session_(session),
      channel_(channel),
      local_(local),
      errors_(errors),
      event_(ssh_event_new()),
      most_ahead_(enough_ahead(session)),
      closed_(ssh_channel_is_closed(channel) != 0) {
  if (event_ == nullptr) throw std::bad_alloc();
  make_nonblocking(session.socket());
  ssh_set_blocking(session.get(), 0);
  ssh_set_counters(session.get(), &traffic_, nullptr);
  ssh_event_add_session(event_, session.get());
  ssh_callbacks_init(&callbacks_);
  callbacks_.userdata = &closed_;
  callbacks_.channel_close_function = [](ssh_session, ssh_channel, void* closed) {
    *static_cast<bool*>(closed) = true;
  };
  ssh_add_channel_callbacks(channel, &callbacks_);
}

channel_pump::~channel_pump() {
  ssh_remove_channel_callbacks(channel_, &callbacks_);
  ssh_set_counters(session_.get(), nullptr, nullptr);
  ssh_event_remove_session(event_, session_.get());
  ssh_event_free(event_);
}

bool channel_pump::is_connected() const {
  return ssh_is_connected(session_.get()) != 0 &&
         (ssh_get_status(session_.get()) & (SSH_CLOSED | SSH_CLOSED_ERROR)) == 0;
}

bool channel_pump::is_flushed() const {
  return (ssh_get_status(session_.get()) & SSH_WRITE_PENDING) == 0;
}

std::size_t channel_pump::room_ahead() {
  const std::size_t window = ssh_channel_window_size(channel_);
  widest_window_ = std::max(widest_window_, window);
  const std::size_t unconsumed = widest_window_ - window;
  return std::min(window, most_ahead_ - std::min(most_ahead_, unconsumed));
}

bool channel_pump::wants_input() {
  return !input_ended_ && input_.pending.empty() && is_flushed() && room_ahead() > 0;
}

// libssh also opens the window whenever standard error arrives, so then TCP has to push back.
bool channel_pump::is_swamped() const {
  return !output_.pending.empty() && ssh_channel_poll(channel_, 0) > std::ssize(*output_.room);
}

// libssh reads only a few kilobytes each time.
void channel_pump::serve_socket() {
  for (int n = 0; n < 64 && is_connected(); ++n)
    if (ssh_event_dopoll(event_, 0) != SSH_OK) break;
}

void channel_pump::move_input() {
  if (input_ended_) return;
  if (closed_ || !is_connected()) {
    input_ended_ = true;
    ::shutdown(local_, SHUT_RD);
    return;
  }
  if (wants_input()) {
    const std::size_t most = std::min(input_.room->size(), room_ahead());
    const ssize_t got = ::recv(local_, input_.room->data(), most, MSG_DONTWAIT);
    if (got > 0) {
      input_.pending = {input_.room->data(), static_cast<std::size_t>(got)};
    } else if (got == 0 || errno != EAGAIN) {
      input_ended_ = true;
      ssh_channel_send_eof(channel_);
    }
  }
  if (input_.pending.empty()) return;
  const int sent = ssh_channel_write(channel_, input_.pending.data(), input_.pending.size());
  if (sent >= 0) {
    input_.pending.remove_prefix(sent);
    widen_at_ = deadline::max();
    // Behind a proxy, the way is longer than TCP knows.
    most_ahead_ += static_cast<std::size_t>(sent) / 64;
  } else {
    closed_ = may_have_more_ = true;
  }
}

// Any read makes libssh open its window again, however much it still holds. So memory is bounded
// only if each read takes everything, and there is none until that has been passed on.
void channel_pump::take_output() {
  char* const room = output_.room->data();
  const int complaints = ssh_channel_poll(channel_, 1);
  if (complaints > 0) {
    const int got = ssh_channel_read(channel_, room,
                                     std::min<std::size_t>(complaints, output_.room->size()), 1);
    if (got > 0) errors_.add({room, static_cast<std::size_t>(got)});
    may_have_more_ = got > 0;
  }
  const int held = ssh_channel_poll(channel_, 0);
  if (held > 0) {
    // Asking for more than there is widens the window, which bulk data needs on a long link.
    const int got = ssh_channel_read(channel_, room, held < 16384 ? held : output_.room->size(), 0);
    if (got > 0) {
      output_.pending = {room, static_cast<std::size_t>(got)};
      may_have_more_ = true;
      return;
    }
  }
  if (may_have_more_) return;
  // Standard error can have come in with the end, during the second poll.
  if (held == SSH_EOF && complaints == 0) {
    may_have_more_ = true;
  } else if (held != 0 || !is_connected()) {
    output_ended_ = true;
    ::shutdown(local_, SHUT_WR);
  }
}

void channel_pump::move_output() {
  if (output_ended_) return;
  if (output_.pending.empty()) take_output();
  if (output_.pending.empty()) return;
  const ssize_t sent =
      ::send(local_, output_.pending.data(), output_.pending.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent < 0 && errno == EAGAIN) return;
  // What a reader that has left would have got is dropped.
  output_.pending.remove_prefix(sent < 0 ? output_.pending.size() : sent);
  may_have_more_ = output_.pending.empty();
}

// A server that waits for more before it opens its window must not stall the channel.
deadline channel_pump::widen_if_held() {
  constexpr std::chrono::milliseconds longest_hold{500};
  const auto now = std::chrono::steady_clock::now();
  if (room_ahead() > 0 || ssh_channel_window_size(channel_) == 0)
    return widen_at_ = deadline::max();
  if (now < widen_at_) return widen_at_ = std::min(widen_at_, now + longest_hold);
  most_ahead_ *= 2;
  widen_at_ = deadline::max();
  return now;
}

void channel_pump::run(const stop_signal& stop) {
  for (;;) {
    if (!is_swamped()) serve_socket();
    const auto received = traffic_.in_bytes;
    may_have_more_ = false;
    move_output();
    move_input();
    const bool swamped = is_swamped();
    const bool connected = is_connected();
    const bool over = closed_ || !connected;
    if (output_ended_ && over) return;

    // Any call may have read from the socket, and poll() knows nothing of what libssh holds.
    const bool again = may_have_more_ || traffic_.in_bytes != received || (over && !input_ended_) ||
                       (!connected && output_.pending.empty());
    const auto far_events = static_cast<short>(POLLIN | (is_flushed() ? 0 : POLLOUT));
    const auto local_events = static_cast<short>((connected && wants_input() ? POLLIN : 0) |
                                                 (output_.pending.empty() ? 0 : POLLOUT));
    std::array watched{stop.watch(),
                       pollfd{connected && !swamped ? session_.socket() : -1, far_events, 0},
                       pollfd{local_events == 0 ? -1 : local_, local_events, 0}};
    await(watched, again ? deadline() : widen_if_held());
    if (watched[0].revents != 0) return;
  }
}

}  // namespace faust::ssh
