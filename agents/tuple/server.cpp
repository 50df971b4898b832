#include "agents/tuple/server.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <future>
#include <thread>

#include "agents/tuple/feeder.hpp"
#include "agents/tuple/replica.hpp"

namespace faust::tuples {
namespace {

using namespace std::chrono_literals;
using store::clock;

constexpr auto longest_login = 20s;

struct guest {
  store::descriptor socket;  // until it has named its space
  clock::time_point came_at;
  std::string greeting = {};
  store::space_id space = 0;
  std::optional<peer::sealed_link> link = {};
  bool is_blocked = false;  // with bytes to send
};

struct hosted_space {
  store::space_record record;
  std::map<store::agent_id, feeder> feeders = {};
  std::map<int, std::unique_ptr<replica>> replicas = {};
};

}  // namespace

class server::loop {
 public:
  loop(store::agent_id agent, store::descriptor listening, std::shared_ptr<store::client> store,
       outlets to)
      : agent_(agent),
        listening_(std::move(listening)),
        store_(std::move(store)),
        to_(std::move(to)) {
    if (!events_ || !bell_) throw error("cannot hold shards: " + store::system_message());
    watch(EPOLL_CTL_ADD, bell_.get(), EPOLLIN);
    if (!listening_) return;
    ::fcntl(listening_.get(), F_SETFL, O_NONBLOCK);
    // A connection for which there is no descriptor is not to keep this thread spinning.
    watch(EPOLL_CTL_ADD, listening_.get(), EPOLLIN | EPOLLET);
  }

  void post(std::function<void()> work) {
    const std::lock_guard lock(mutex_);
    if (posted_.empty()) ::eventfd_write(bell_.get(), 1);
    posted_.push_back(std::move(work));
  }

  [[noreturn]] void run() {
    for (std::array<epoll_event, 64> ready{};;) {
      const auto pause = std::chrono::ceil<std::chrono::milliseconds>(tick_at_ - now_);
      const int count = ::epoll_wait(events_.get(), ready.data(), ready.size(),
                                     static_cast<int>(std::clamp(pause, 0ms, 60'000ms).count()));
      now_ = clock::now();
      for (int n = 0; n < count; ++n) attend(ready.at(static_cast<std::size_t>(n)).data.fd);
      if (now_ >= tick_at_) tick();
      for (auto* one : touched_) follow_up(*one);
      touched_.clear();
    }
  }

  void assume(const store::shard_duties& duties) {
    touched_.clear();
    std::set<std::int64_t> wanted;
    for (const auto& role : duties.replicas) wanted.insert(role.id);
    std::size_t dropped = 0;
    for (auto& [id, space] : spaces_)
      dropped += std::erase_if(space.replicas,
                               [&](const auto& one) { return !wanted.contains(one.second->id()); });
    std::set<std::pair<store::space_id, store::agent_id>> fed;
    for (const auto& role : duties.replicas) {
      auto& space =
          spaces_.try_emplace(role.space, hosted_space{duties.spaces.at(role.space)}).first->second;
      for (const auto& one : role.followers) {
        space.feeders.try_emplace(one.agent, store_, space.record, one.agent)
            .first->second.set_endpoint(one.endpoint);
        fed.emplace(role.space, one.agent);
      }
      auto& own = space.replicas[role.shard];
      if (!own)
        own =
            std::make_unique<replica>(role.id, space.record.memory, outlets_for(space, role.shard));
      own->take_role(role, now_);
      own->settle(duties.ended_ties, now_);
      touched_.push_back(own.get());
    }
    std::erase_if(spaces_, [](const auto& space) { return space.second.replicas.empty(); });
    for (auto& space : spaces_)
      std::erase_if(space.second.feeders, [&](const auto& one) {
        return !fed.contains({space.first, one.first});
      });
    if (dropped > 0) ::malloc_trim(0);
  }

  // Throws error if the message is damaged.
  void take_order(store::space_id space, std::string_view message, order sender) {
    std::vector<shard_request> requests;
    if (!message.starts_with(wire_version)) throw error("a message of another release");
    for (message.remove_prefix(1); !message.empty();) requests.push_back(take_request(message));
    const auto of = std::make_shared<order>(std::move(sender));
    of->replies.resize(requests.size());
    of->unanswered = requests.size();
    for (std::size_t place = 0; auto& [number, request] : requests) {
      if (auto* const one = find(space, number)) {
        one->ask(std::move(request), {of, place++}, now_);
        touched_.push_back(one);
        continue;
      }
      write(of->replies[place++], {tuple_status::elsewhere});
      if (--of->unanswered == 0) answer(*of);
    }
  }

  [[nodiscard]] store::shard_news news() const {
    store::shard_news all;
    for (const auto& [id, space] : spaces_) {
      for (const auto& [number, one] : space.replicas) one->add_news(all);
    }
    return all;
  }

 private:
  void watch(int how, int fd, std::uint32_t events) const {
    epoll_event wanted{events, {.fd = fd}};
    ::epoll_ctl(events_.get(), how, fd, &wanted);
  }

  replica* find(store::space_id space, int shard) {
    const auto known = spaces_.find(space);
    if (known == spaces_.end()) return nullptr;
    const auto one = known->second.replicas.find(shard);
    return one == known->second.replicas.end() ? nullptr : one->second.get();
  }

  replica::outlets outlets_for(hosted_space& space, int shard) {
    const auto send = [this, &space, shard](const store::follower_record& to, tuple_request piece,
                                            const std::weak_ptr<void>& wanted) {
      const auto hear = [this, id = space.record.id, shard, follower = to.replica, wanted] {
        auto* const one = wanted.expired() ? nullptr : find(id, shard);
        if (one == nullptr) return;
        if (one->hear_arrival(follower)) to_.on_news();
        touched_.push_back(one);
      };
      space.feeders.at(to.agent).send(
          {{shard, std::move(piece)}, wanted, [this, hear] { post(hear); }});
    };
    return {send, [this](order& done) { answer(done); }};
  }

  void follow_up(replica& one) {
    one.feed();
    tick_at_ = std::min(tick_at_, one.next_tick());
  }

  void answer(order& done) {
    auto all = std::move(done.replies[0]);
    for (std::size_t n = 1; n < done.replies.size(); ++n) all += done.replies[n];
    if (done.errand != 0) return to_.on_answer({done.errand, 0, std::move(all)});
    const auto to = std::static_pointer_cast<guest>(done.connection.lock());
    if (!to) return;
    try {
      to->link->send(all);
      flush(*to);
    } catch (const peer::channel_broken&) {
      ::shutdown(to->link->fd(), SHUT_RDWR);
    }
  }

  void flush(guest& one) const {
    const bool is_blocked = !one.link->flush();
    if (std::exchange(one.is_blocked, is_blocked) != is_blocked)
      watch(EPOLL_CTL_MOD, one.link->fd(), is_blocked ? EPOLLIN | EPOLLOUT : EPOLLIN);
  }

  void admit() {
    while (store::descriptor socket{
        ::accept4(listening_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
      const int fd = socket.get();
      const int on = 1;
      ::setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
      watch(EPOLL_CTL_ADD, fd, EPOLLIN);
      guests_[fd] = std::make_shared<guest>(guest{std::move(socket), now_});
    }
  }

  void greet(guest& one) {
    std::array<char, greeting_size> bytes{};
    const auto count =
        ::recv(one.socket.get(), bytes.data(), bytes.size() - one.greeting.size(), 0);
    if (count < 0 && errno == EAGAIN) return;
    peer::expect(count > 0);
    if (one.greeting.append(bytes.data(), static_cast<std::size_t>(count)).size() < greeting_size)
      return;
    one.space = std::strtoll(one.greeting.c_str(), nullptr, 10);
    const auto space = spaces_.find(one.space);
    peer::expect(space != spaces_.end());
    one.link.emplace(std::move(one.socket), peer::side::server,
                     link_secret(space->second.record.secret, agent_));
  }

  void hear(const std::shared_ptr<guest>& one) {
    if (!one->link) return greet(*one);
    one->link->receive();
    while (const auto message = one->link->next_message())
      take_order(one->space, *message, {{}, 0, one, 0});
    flush(*one);
  }

  void attend(int fd) {
    if (fd == listening_.get()) return admit();
    if (fd == bell_.get()) {
      std::unique_lock lock(mutex_);
      eventfd_t rung = 0;
      ::eventfd_read(fd, &rung);
      const auto all = std::exchange(posted_, {});
      lock.unlock();
      for (const auto& work : all) work();
      return;
    }
    const auto one = guests_.find(fd);
    try {
      if (one != guests_.end()) hear(one->second);
    } catch (const error&) {
      see_off(one);
    }
  }

  void see_off(std::unordered_map<int, std::shared_ptr<guest>>::iterator one) {
    watch(EPOLL_CTL_DEL, one->first, 0);
    guests_.erase(one);
  }

  void tick() {
    if (now_ >= sweep_at_) {
      sweep_at_ = now_ + longest_login;
      for (auto next = guests_.begin(); next != guests_.end();) {
        const auto& one = *next->second;
        const bool is_trusted = one.link && one.link->is_trusted();
        const auto own = next++;
        if (is_trusted ? !spaces_.contains(one.space) : now_ > one.came_at + longest_login)
          see_off(own);
      }
      if (listening_) admit();
    }
    tick_at_ = sweep_at_;
    for (const auto& [id, space] : spaces_) {
      for (const auto& [number, one] : space.replicas) {
        if (one->next_tick() <= now_) one->tick(now_);
        follow_up(*one);
      }
    }
  }

  store::agent_id agent_;
  store::descriptor listening_;
  std::shared_ptr<store::client> store_;
  outlets to_;
  store::descriptor events_{::epoll_create1(EPOLL_CLOEXEC)};
  store::descriptor bell_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::mutex mutex_;
  std::vector<std::function<void()>> posted_;

  std::unordered_map<int, std::shared_ptr<guest>> guests_;
  std::map<store::space_id, hosted_space> spaces_;
  std::vector<replica*> touched_;  // in this round
  clock::time_point now_ = clock::now();
  clock::time_point tick_at_;
  clock::time_point sweep_at_;
};

server::server(store::agent_id agent, store::descriptor listening,
               std::shared_ptr<store::client> store, outlets to)
    : loop_(std::make_shared<loop>(agent, std::move(listening), std::move(store), std::move(to))) {
  std::thread([own = loop_] { own->run(); }).detach();
}

void server::assume(store::shard_duties duties) const {
  loop_->post([own = loop_.get(), duties = std::move(duties)] { own->assume(duties); });
}

void server::ask(store::shard_errand errand) const {
  loop_->post([own = loop_.get(), errand = std::move(errand)] {
    try {
      own->take_order(errand.space, errand.content, {{}, 0, {}, errand.id});
    } catch (const error&) {
      // Its sender gives it up.
    }
  });
}

store::shard_news server::news() const {
  const auto told = std::make_shared<std::promise<store::shard_news>>();
  auto heard = told->get_future();
  loop_->post([own = loop_.get(), told] { told->set_value(own->news()); });
  return heard.get();
}

}  // namespace faust::tuples
