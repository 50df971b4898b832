#include "framework/deploy/tunnel/tunnel.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <future>
#include <list>
#include <map>

#include "framework/deploy/tunnel/mailbox.hpp"
#include "framework/deploy/tunnel/passage.hpp"

namespace faust::deploy {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;
using connecting = std::list<std::future<void>>;

constexpr std::size_t largest_message = 16U << 20U;
constexpr std::size_t most_connections = 512;
constexpr milliseconds goodbye_patience = 2s;
constexpr auto stopped_here = "it was stopped";

// Unlike steady_clock, this goes on while the machine sleeps.
milliseconds since_boot() {
  timespec time{};
  ::clock_gettime(CLOCK_BOOTTIME, &time);
  return milliseconds(time.tv_sec * 1000 + time.tv_nsec / 1'000'000);
}

bool is_own_user(const store::descriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == ::geteuid();
}

/// All that lasts for one run().
class loop {
 public:
  loop(wire& far, milliseconds silence, const tunnel::behaviour& how, mailbox& mail,
       connecting& attempts)
      : far_(far), silence_(silence), how_(how), mail_(mail), attempts_(attempts) {}

  /// Throws tunnel_ended when it is the last.
  void turn() {
    wait();
    keep_time();
    const bool has_room = far_.is_clear();
    if (awaited_[bell].revents != 0) read_mail();
    if (awaited_[door].revents != 0) accept();
    for (std::size_t n = 0; n < served_.size(); ++n)
      served_[n]->serve(awaited_[first_passage + n].revents);
    if (awaited_[input].revents != 0 || (awaited_[output].revents & ~POLLOUT) != 0) read_frames();
    if (has_room) send_message_part();
    if (far_.flush()) wrote_ = now_;
    std::erase_if(passages_, [](const auto& entry) { return entry.second.is_over(); });
  }

  [[nodiscard]] bool said_goodbye() const { return said_goodbye_; }

 private:
  enum place : std::size_t { input, output, bell, door, first_passage };

  [[nodiscard]] bool has_more_to_say() const {
    return !outgoing_.empty() || (stopping_ && !said_goodbye_);
  }

  void wait() {
    const bool accepts = now_ >= accepts_from_ && passages_.size() < most_connections && !stopping_;
    awaited_ = {far_.reading(),
                far_.writing(),
                {mail_.bell(), POLLIN, 0},
                {accepts ? listener_.get() : -1, POLLIN, 0}};
    served_.clear();
    for (auto& [number, each] : passages_) {
      awaited_.push_back(each.awaited());
      served_.push_back(&each);
    }
    auto until = std::min(next_tick_, heard_ + silence_);
    if (far_.is_clear() && !said_goodbye_)
      until = has_more_to_say() ? now_ : std::min(until, wrote_ + silence_ / 4);
    const auto patience = std::max(until - since_boot(), 0ms);
    if (::poll(awaited_.data(), awaited_.size(), static_cast<int>(patience.count())) < 0 &&
        errno != EINTR) {
      throw tunnel_ended("cannot wait for the other end: " + store::system_message());
    }
  }

  // Comes before reading: what waited in a buffer while this machine slept is no sign of life.
  void keep_time() {
    now_ = since_boot();
    if (now_ - heard_ >= silence_) {
      throw tunnel_ended(fmt::format("the other end was silent for {:g} s",
                                     std::chrono::duration<double>(silence_).count()));
    }
    if (stopping_ && now_ - wrote_ >= (far_.is_clear() ? goodbye_patience : silence_))
      throw tunnel_ended(stopped_here);
    if (far_.is_clear() && !said_goodbye_ && now_ - wrote_ >= silence_ / 4)
      far_.put({frame::kind::ping});
    if (now_ < next_tick_) return;
    next_tick_ = now_ + 1s;
    attempts_.remove_if([](auto& each) { return each.wait_for(0s) == std::future_status::ready; });
    if (how_.on_tick) how_.on_tick();
  }

  void read_mail() {
    auto mail = mail_.collect();
    for (auto& message : mail.messages) {
      if (!stopping_) outgoing_.push_back(std::move(message));
    }
    for (auto& listener : mail.listeners) listener_ = std::move(listener);
    for (auto& [number, socket] : mail.connected) {
      if (const auto found = passages_.find(number); found != passages_.end())
        found->second.attach(std::move(socket));
    }
    if (mail.stop && !std::exchange(stopping_, true)) wrote_ = now_;
  }

  void accept() {
    store::descriptor socket(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    // Being out of descriptors must not become a busy loop.
    if (!socket && errno != EAGAIN && errno != ECONNABORTED) accepts_from_ = next_tick_;
    if (!socket || !is_own_user(socket)) return;
    while (passages_.contains(next_number_)) next_number_ += 2;
    far_.put({frame::kind::open, next_number_});
    passages_.try_emplace(next_number_, next_number_, far_).first->second.attach(std::move(socket));
    next_number_ += 2;
  }

  void connect(std::uint32_t number) {
    if (number % 2 == 0 || passages_.contains(number))
      throw tunnel_ended("the other end opened a connection under a wrong number");
    if (!how_.connect || stopping_ || passages_.size() >= most_connections) {
      passage(number, far_).attach({});
      return;
    }
    auto& opened = passages_.try_emplace(number, number, far_).first->second;
    const auto attempt = [number, make = how_.connect, &to = mail_] {
      store::descriptor socket;
      try {
        socket = make();
      } catch (...) {  // the client finds its connection closed, and tries again
      }
      to.post([&](auto& mail) { mail.connected.emplace_back(number, std::move(socket)); });
    };
    try {
      attempts_.push_back(std::async(std::launch::async, attempt));
    } catch (const std::system_error&) {  // out of threads
      opened.attach({});
    }
  }

  void read_frames() {
    if (far_.fill()) heard_ = now_;
    while (const auto next = far_.take()) receive(*next);
  }

  void receive(const frame& one) {
    const std::uint32_t number = one.connection ^ 1U;
    switch (one.what) {
      case frame::kind::ping:
        return;
      case frame::kind::open:
        return connect(number);
      case frame::kind::message_part:
      case frame::kind::message_end:
        return receive_message_part(one);
      case frame::kind::goodbye:
        if (!said_goodbye_) far_.put({frame::kind::goodbye});
        far_.flush();
        throw tunnel_ended("the other end stopped");
      default:
        // Frames for a connection may cross its end.
        if (const auto found = passages_.find(number); found != passages_.end())
          found->second.receive(one);
    }
  }

  void receive_message_part(const frame& one) {
    if (incoming_.size() + one.payload.size() > largest_message)
      throw tunnel_ended("the other end sent a message of more than 16 MiB");
    incoming_ += one.payload;
    if (one.what == frame::kind::message_part) return;
    const std::string whole = std::exchange(incoming_, {});
    if (how_.on_message) how_.on_message(whole);
  }

  // Messages get a frame's worth in each turn, like one more connection.
  void send_message_part() {
    for (std::size_t used = 0; !outgoing_.empty() && used < frame::largest_payload;) {
      const auto part = std::string_view(outgoing_.front()).substr(sent_, frame::largest_payload);
      sent_ += part.size();
      used += frame::header_size + part.size();
      const bool last = sent_ == outgoing_.front().size();
      far_.put({last ? frame::kind::message_end : frame::kind::message_part, 0, part});
      if (!last) return;
      outgoing_.pop_front();
      sent_ = 0;
    }
    // The answer shows that all has arrived, and so that the caller may close the stream.
    if (stopping_ && outgoing_.empty() && !std::exchange(said_goodbye_, true)) {
      far_.put({frame::kind::goodbye});
      passages_.clear();
    }
  }

  wire& far_;
  milliseconds silence_;
  const tunnel::behaviour& how_;
  mailbox& mail_;
  connecting& attempts_;

  store::descriptor listener_;
  std::map<std::uint32_t, passage> passages_;
  std::uint32_t next_number_ = 0;
  std::vector<pollfd> awaited_;
  std::vector<passage*> served_;  // in the order of awaited_

  std::deque<std::string> outgoing_;
  std::size_t sent_ = 0;  // of the first
  std::string incoming_;

  milliseconds now_ = since_boot();
  milliseconds heard_ = now_;
  milliseconds wrote_ = now_;
  milliseconds next_tick_ = now_ + 1s;
  milliseconds accepts_from_ = now_;
  bool stopping_ = false;
  bool said_goodbye_ = false;
};

}  // namespace

class tunnel::parts {
 public:
  parts(int from, int to, milliseconds quiet) : from_far(from), to_far(to), silence(quiet) {}

  int from_far;
  int to_far;
  milliseconds silence;
  mailbox mail;
  connecting attempts;  // last, because their threads use the mailbox
};

tunnel::tunnel(int from_far, int to_far, milliseconds silence)
    : parts_(std::make_unique<parts>(from_far, to_far, silence)) {}

tunnel::~tunnel() = default;

std::string tunnel::run(const behaviour& how) {
  const std::unique_ptr<mailbox, void (*)(mailbox*)> closing(&parts_->mail,
                                                             [](mailbox* mail) { mail->close(); });
  wire far(parts_->from_far, parts_->to_far);
  loop running(far, parts_->silence, how, parts_->mail, parts_->attempts);
  try {
    for (;;) running.turn();
  } catch (const tunnel_ended& why) {
    return running.said_goodbye() ? stopped_here : why.what();
  }
}

void tunnel::listen(store::descriptor socket) {
  ::fcntl(socket.get(), F_SETFL, ::fcntl(socket.get(), F_GETFL) | O_NONBLOCK);
  parts_->mail.post([&](auto& mail) { mail.listeners.push_back(std::move(socket)); });
}

void tunnel::send(std::string message) {
  if (message.size() > largest_message) {
    throw invalid_input(fmt::format(
        "a message of {} bytes is more than a tunnel's 16 MiB; send it in parts", message.size()));
  }
  parts_->mail.post([&](auto& mail) { mail.messages.push_back(std::move(message)); });
}

void tunnel::stop() {
  parts_->mail.post([](auto& mail) { mail.stop = true; });
}

}  // namespace faust::deploy
