#include "advert/pooler.hpp"

#include <fcntl.h>
#include <libpq-fe.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <set>
#include <span>

#include "advert/connection.hpp"
#include "advert/stream.hpp"
#include "advert/wire.hpp"

namespace faust::store {
namespace {

using namespace std::chrono_literals;
using guest_id = std::uint64_t;

constexpr guest_id nobody = 0;
constexpr auto longest_login = 20s;
constexpr auto longest_silence = 90s;
constexpr auto rest_before_closing = 10s;
constexpr std::size_t largest_write = std::size_t{256} << 10U;

/// A stream, with what has come and what is to go.
class line {
 public:
  line(int socket, ssl_st* tls) : io_(socket, tls) {}

  /// Returns whether anything came.
  bool fill() {
    std::array<char, 64U << 10U> bytes;
    const auto before = in.size();
    while (const auto count = io_.read(bytes.data(), bytes.size())) in.append(bytes.data(), count);
    return in.size() > before;
  }

  /// Sends what it can, and says what to wait for.
  pollfd flush() {
    std::string_view rest = out;
    while (const auto count = rest.empty() ? 0 : io_.write(rest.substr(0, largest_write)))
      rest.remove_prefix(count);
    out.erase(0, out.size() - rest.size());
    if (out.empty() && out.capacity() > largest_write) out.shrink_to_fit();
    if (in.empty() && in.capacity() > largest_write) in.shrink_to_fit();
    auto awaited = io_.take_awaited();
    awaited.events |= POLLIN;
    return awaited;
  }

  /// The message at that place, if all of it has come.
  [[nodiscard]] std::string_view message_at(std::size_t start) const {
    const auto rest = std::string_view(in).substr(start);
    const std::size_t size =
        rest.size() < 5 ? SIZE_MAX : std::size_t{1} + wire::word_in(rest.substr(1));
    return size <= rest.size() ? rest.substr(0, size) : std::string_view();
  }

  [[nodiscard]] bool has_ended() const { return io_.ended; }

  std::string in;
  std::string out;

 private:
  socket_stream io_;
};

struct guest {
  descriptor socket;
  std::shared_ptr<ssl_st> tls;
  line talk;
  clock::time_point came_at = clock::now();
  bool is_welcome = false;
  bool is_leaving = false;
  std::string channel = {};  // that it listens on
  std::uint32_t events = 0;  // that it is watched for
};

struct backend {
  explicit backend(session opened)
      : login(std::move(opened)), talk(PQsocket(login.get()), tls_of(login)) {}

  session login;
  line talk;
  std::deque<guest_id> askers;  // whose calls it has, in order
  clock::time_point active_at = clock::now();
};

class pooler {
 public:
  pooler(const descriptor& listening, std::string uri, tls_maker secure)
      : listening_(listening), uri_(std::move(uri)), secure_(std::move(secure)) {}

  /// False once the socket is shut down.
  bool step() {
    std::vector<pollfd> awaited{{listening_.get(), POLLIN, 0}, {events_.get(), POLLIN, 0}};
    for (auto& one : backends_) awaited.push_back(one ? one->talk.flush() : pollfd{-1, 0, 0});
    ::poll(awaited.data(), awaited.size(), guests_.empty() && !backends_[0] ? -1 : 1000);

    for (std::size_t n = 0; n < backends_.size(); ++n)
      attend_backend(n, awaited[n + 2].revents != 0);
    if (awaited[1].revents != 0) hear_guests();
    if ((awaited[0].revents & POLLIN) != 0) admit();
    if (clock::now() >= sweep_at_) {
      sweep_at_ = clock::now() + 1s;
      for (const auto& [id, one] : guests_) {
        if (!one.is_welcome) touched_.insert(id);
      }
    }
    for (const auto id : std::exchange(touched_, {})) follow_up(guests_.find(id));
    return (awaited[0].revents & POLLHUP) == 0;
  }

 private:
  using guest_place = std::map<guest_id, guest>::iterator;

  // Guests may be thousands that wait, so a step attends only to those with something to do.
  void hear_guests() {
    std::array<epoll_event, 256> ready{};
    const int count = ::epoll_wait(events_.get(), ready.data(), ready.size(), 0);
    for (const auto& event : std::span(ready).first(static_cast<std::size_t>(std::max(count, 0)))) {
      const guest_id id = event.data.u64;
      hear(id, guests_.at(id));
      touched_.insert(id);
    }
  }

  void follow_up(guest_place place) {
    auto& [id, one] = *place;
    epoll_event wanted{static_cast<std::uint32_t>(one.talk.flush().events), {.u64 = id}};
    if (is_gone(one)) return see_off(place);
    if (const auto before = std::exchange(one.events, std::uint32_t{wanted.events});
        before != one.events)
      ::epoll_ctl(events_.get(), before == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD, one.socket.get(),
                  &wanted);
  }

  void admit() {
    while (descriptor socket{
        ::accept4(listening_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
      auto tls = secure_(socket.get());
      const line talk(socket.get(), tls.get());
      guests_.emplace(++last_guest_, guest{std::move(socket), std::move(tls), talk});
      touched_.insert(last_guest_);
    }
  }

  static bool is_gone(const guest& one) {
    return one.is_leaving || one.talk.has_ended() ||
           (!one.is_welcome && clock::now() > one.came_at + longest_login);
  }

  void see_off(guest_place place) {
    auto& [id, one] = *place;
    ::epoll_ctl(events_.get(), EPOLL_CTL_DEL, one.socket.get(), nullptr);
    const auto heard = listeners_.find(one.channel);
    if (heard != listeners_.end() && heard->second == id) {
      listeners_.erase(heard);
      send(*backends_[0], nobody, wire::message('Q', "unlisten " + one.channel + '\0'));
    }
    guests_.erase(place);
  }

  backend* open(std::size_t n) {
    auto& one = backends_.at(n);
    try {
      if (!one && clock::now() >= retry_at_) one.emplace(log_in(uri_));
    } catch (const error& failure) {
      problem_ = failure.what();
      retry_at_ = clock::now() + (backends_[0] ? 5s : 250ms);
    }
    return one ? &*one : nullptr;
  }

  // Agents' exchanges have two of their own, so that no file or plan holds them up.
  backend* choose(const guest& asker) {
    const std::size_t first = asker.channel.empty() ? 2 : 0;
    auto* best = open(first);
    if (best != nullptr && !best->askers.empty()) {
      auto* other = open(first + 1);
      if (other != nullptr && other->askers.size() < best->askers.size()) best = other;
    }
    return best != nullptr ? best : open(0);
  }

  static void send(backend& to, guest_id asker, std::string_view call) {
    if (to.askers.empty()) to.active_at = clock::now();
    to.askers.push_back(asker);
    to.talk.out += call;
  }

  void greet(guest& one) {
    auto& in = one.talk.in;
    while (!one.is_welcome && !one.is_leaving && in.size() >= 8 && in.size() >= wire::word_in(in)) {
      const auto version = wire::word_in(std::string_view(in).substr(4));
      in.erase(0, std::max(wire::word_in(in), 8U));
      if (wire::asks_for_encryption(version)) {
        one.talk.out += 'N';
        continue;
      }
      const auto* server = open(0);
      const auto answer = server != nullptr ? wire::welcome(version, server->login) : "";
      one.is_welcome = !answer.empty();
      one.is_leaving = answer.empty();
      one.talk.out += answer.empty() ? wire::rejection("the head node " + problem_) : answer;
    }
  }

  void forward(guest_id id, guest& one, std::string_view call) {
    // A Parse message with no name for its statement.
    constexpr std::string_view listen_start("\0listen faust_", 14);
    const bool listens = call[0] == 'P' && call.substr(5).starts_with(listen_start);
    auto* server = listens ? open(0) : choose(one);
    one.is_leaving = server == nullptr;
    if (server == nullptr) return;
    if (listens) {
      const auto name = call.substr(call.find("faust_"));
      one.channel = name.substr(0, name.find('\0'));
      listeners_[one.channel] = id;
    }
    send(*server, id, call);
  }

  void hear(guest_id id, guest& one) {
    one.talk.fill();
    greet(one);
    for (std::size_t end = 0; one.is_welcome && !one.is_leaving;) {
      const auto message = one.talk.message_at(end);
      if (message.empty()) return;
      end += message.size();
      one.is_leaving = message[0] == 'X' || message.size() < 5;
      if (one.is_leaving || (message[0] != 'S' && message[0] != 'Q')) continue;
      forward(id, one, std::string_view(one.talk.in).substr(0, end));
      one.talk.in.erase(0, std::exchange(end, 0));
    }
  }

  [[nodiscard]] guest_id addressee_of(const backend& from, std::string_view message) const {
    if (message[0] != 'A') return from.askers.empty() ? nobody : from.askers.front();
    const auto channel = message.substr(9);
    const auto heard = listeners_.find(channel.substr(0, channel.find('\0')));
    return heard == listeners_.end() ? nobody : heard->second;
  }

  // False if a client has left it within a transaction.
  bool pass_on(backend& from) {
    std::size_t end = 0;
    for (std::string_view message; !(message = from.talk.message_at(end)).empty();
         end += message.size()) {
      if (const auto to = guests_.find(addressee_of(from, message)); to != guests_.end()) {
        to->second.talk.out += message;
        touched_.insert(to->first);
      }
      if (message[0] != 'Z' || from.askers.empty()) continue;
      if (message.back() != 'I') return false;
      from.askers.pop_front();
    }
    from.talk.in.erase(0, end);
    return true;
  }

  void attend_backend(std::size_t n, bool is_ready) {
    auto& one = backends_.at(n);
    if (!one) return;
    if (is_ready && one->talk.fill()) one->active_at = clock::now();
    const bool is_sound = pass_on(*one) && !one->talk.has_ended();
    const auto quiet_for = clock::now() - one->active_at;
    const bool is_spare = one->askers.empty() && (n > 0 || guests_.empty());
    if (is_sound && (is_spare ? quiet_for < rest_before_closing
                              : one->askers.empty() || quiet_for < longest_silence))
      return;
    // Its clients connect again, and repeat their calls.
    for (auto& [id, asker] : guests_) {
      asker.is_leaving = asker.is_leaving || (n == 0 && !asker.channel.empty()) ||
                         std::ranges::count(one->askers, id) > 0;
      if (asker.is_leaving) touched_.insert(id);
    }
    if (n == 0) listeners_.clear();
    if (!is_spare) ::shutdown(PQsocket(one->login.get()), SHUT_RDWR);
    one.reset();
  }

  const descriptor& listening_;
  std::string uri_;
  tls_maker secure_;
  std::array<std::optional<backend>, 4> backends_;  // the first listens for all
  std::map<guest_id, guest> guests_;
  std::map<std::string, guest_id, std::less<>> listeners_;
  descriptor events_{::epoll_create1(EPOLL_CLOEXEC)};
  std::set<guest_id> touched_;
  clock::time_point sweep_at_;
  guest_id last_guest_ = nobody;
  std::string problem_;
  clock::time_point retry_at_;
};

}  // namespace

void serve_pooled(const descriptor& listening, const std::string& uri, const tls_maker& secure) {
  ::fcntl(listening.get(), F_SETFL, O_NONBLOCK);
  for (pooler relay(listening, uri, secure); relay.step();) continue;
}

}  // namespace faust::store
