#include "agents/tuple/warden.hpp"

#include "agents/cache/on_call.hpp"
#include "agents/log.hpp"
#include "agents/tuple/server.hpp"
#include "framework/peer/endpoint.hpp"

namespace faust::tuples {
namespace {

using namespace std::chrono_literals;
using store::clock;

constexpr auto longest_hand_over = 20s;

}  // namespace

// The server's thread lasts as long as the process, and so does this.
class warden::state : public std::enable_shared_from_this<state> {
 public:
  state(store::agent_id agent, bool may_listen) : agent_(agent), may_listen_(may_listen) {}

  void call(const store::location& where) {
    if (!server_) open(where);
    attending_->call();
  }

  void hand_over() {
    if (!server_) return;
    leaves_at_ = clock::now() + longest_hand_over;
    is_leaving_ = true;
    attending_->call();
  }

  [[nodiscard]] bool is_handing_over() const {
    return !has_handed_over_ && clock::now() < leaves_at_;
  }

 private:
  using delay = std::optional<std::chrono::milliseconds>;

  void open(const store::location& where) {
    store_ = std::make_shared<store::client>(where, store::client::passive{});
    auto [socket, endpoint, problem] =
        peer::listen_on(may_listen_ ? std::nullopt : std::optional(0));
    if (!problem.empty()) agent::log::warn(problem + "; this host's tuples go through the store");
    endpoint_ = socket ? endpoint : "";
    const auto self = shared_from_this();
    attending_.emplace([self] { return self->attend(); });
    listening_.emplace([self] { return self->listen(); });
    answering_.emplace([self] { return self->answer(); });
    const auto on_answer = [self](store::shard_errand reply) {
      const std::lock_guard lock(self->mutex_);
      self->replies_.push_back(std::move(reply));
      self->answering_->call();
    };
    server_.emplace(agent_, std::move(socket), store_,
                    server::outlets{on_answer, [self] { self->attending_->call(); }});
  }

  delay attend() {
    auto news = server_->news();
    news.is_leaving = is_leaving_;
    auto duties = store::attend_shards(*store_, agent_, endpoint_, news);
    has_shards_ = !duties.replicas.empty();
    has_handed_over_ = news.is_leaving && duties.moving == 0;
    server_->assume(std::move(duties));
    if (!has_shards_) return std::nullopt;
    listening_->call();
    return 2s;
  }

  delay listen() {
    store::listener hints(store_->where(), store::shard_token(agent_));
    hints.open();
    auto since = hints.arm();
    // Whatever changed before now has been missed.
    if (has_shards_) attending_->call();
    for (bool is_last = false; !is_last;) {
      is_last = !has_shards_;
      const auto mark = hints.arm();
      if (hints.may_have_heard(store::duties_hint, std::exchange(since, mark))) attending_->call();
      auto errands = store::take_errands(*store_, agent_);
      for (auto& one : errands) server_->ask(std::move(one));
      if (errands.size() < store::most_errands_taken && !is_last)
        hints.wait(mark, clock::now() + 500ms);
    }
    return std::nullopt;
  }

  delay answer() {
    std::unique_lock lock(mutex_);
    const auto all = std::exchange(replies_, {});
    lock.unlock();
    if (all.empty()) return std::nullopt;
    store::answer_errands(*store_, all);
    // More are likely, and a thread costs more to start than to keep.
    return 5s;
  }

  store::agent_id agent_;
  bool may_listen_;
  std::string endpoint_;
  std::shared_ptr<store::client> store_;
  std::optional<agent::on_call> attending_;
  std::optional<agent::on_call> listening_;
  std::optional<agent::on_call> answering_;
  std::optional<server> server_;
  std::mutex mutex_;
  std::vector<store::shard_errand> replies_;
  std::atomic<bool> has_shards_ = false;
  std::atomic<bool> is_leaving_ = false;
  std::atomic<bool> has_handed_over_ = false;
  clock::time_point leaves_at_;
};

warden::warden(store::agent_id agent, bool may_listen)
    : state_(std::make_shared<state>(agent, may_listen)) {}

void warden::call(const store::location& where) const { state_->call(where); }
void warden::hand_over() const { state_->hand_over(); }
bool warden::is_handing_over() const { return state_->is_handing_over(); }

}  // namespace faust::tuples
