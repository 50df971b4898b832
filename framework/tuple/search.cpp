#include <algorithm>
#include <thread>

#include "framework/job/running_task.hpp"
#include "framework/job/surroundings.hpp"
#include "framework/tuple/space.hpp"

namespace faust::detail {

using namespace std::chrono_literals;
using namespace tuples;
using store::clock;

// A function keeps its cores through a wait that is shorter.
constexpr auto brief_wait = 20ms;

std::chrono::milliseconds space::patience_until(time_point deadline, bool is_first) {
  const bool is_brief = is_first && job::running_task::current() != nullptr;
  const auto left = deadline - std::min(deadline, clock::now());
  return std::chrono::ceil<std::chrono::milliseconds>(
      std::min<clock::duration>(left, is_brief ? brief_wait : longest_patience));
}

/// One get or read, from its first look to its last.
class space::search {
 public:
  search(space& owner, caller& own, tuple_request wanted, time_point deadline)
      : owner_(owner),
        own_(own),
        wanted_(std::move(wanted)),
        deadline_(deadline),
        count_(wanted_.is_prefix ? std::max(owner_.record_.shards, 1) : 1),
        first_(count_ > 1 ? static_cast<int>(owner_.turn_++ % static_cast<unsigned>(count_))
                          : owner_.shard_of(wanted_.key)) {}

  haul run() {
    try {
      for (int round = 0;; ++round) {
        const bool is_last = clock::now() >= deadline_;
        if (auto found = look_everywhere(round, is_last); !found.items.empty() || is_last) {
          owner_.leave(own_, lines_);
          if (count_ > 1 && !found.items.empty()) top_up(found);
          return found;
        }
        wait(round);
      }
    } catch (const task_canceled&) {
      owner_.leave(own_, lines_);
      throw;
    }
  }

 private:
  // It can wait at one shard only. At several, it is in their lines and asks now and then.
  [[nodiscard]] bool is_parked() const { return owner_.shards_ && count_ == 1; }

  [[nodiscard]] bool is_canceled() const {
    const auto task = job::this_attempt();
    try {
      return task && store::is_task_canceled(*owner_.store_, task->attempt, clock::now() + 250ms);
    } catch (const store_unreachable&) {
      return false;
    }
  }

  std::vector<item> look(int shard) {
    for (;;) {
      auto reply = owner_.ask(own_, shard, wanted_);
      if (reply.ticket != 0) wanted_.ticket = reply.ticket;
      look_again_in_ = reply.look_again_in;
      if (reply.status != tuple_status::offered) {
        const bool is_in_line = wanted_.stays && reply.items.empty();
        is_in_line ? void(lines_.insert(shard)) : void(lines_.erase(shard));
        return std::move(reply.items);
      }
      if (!is_canceled()) continue;
      owner_.leave(own_, {shard});
      std::this_thread::sleep_for(100ms);
      return {};
    }
  }

  haul look_everywhere(int round, bool is_last) {
    wanted_.stays = !is_last && (count_ == 1 || round > 0);
    wanted_.patience = is_parked() ? patience_until(deadline_, round == 0) : 0ms;
    if (wanted_.stays && !owner_.shards_) mark_ = owner_.store_->notifications().arm();
    for (int n = 0; n < count_; ++n) {
      const int shard = count_ == 1 ? first_ : (first_ + n) % count_;
      if (auto items = look(shard); !items.empty()) return {std::move(items), {shard}};
    }
    return {};
  }

  // From the other shards, with no more waiting.
  void top_up(haul& found) try {
    const auto most = wanted_.most;
    wanted_.stays = false;
    auto size = bytes_in(found.items);
    for (int n = 1; n < count_ && !own_.is_spent && size < store::largest_batch; ++n) {
      if ((wanted_.most = most - std::ssize(found.items)) == 0) return;
      const int shard = (found.shards[0] + n) % count_;
      auto more = look(shard);
      size += bytes_in(more);
      if (!more.empty()) found.shards.push_back(shard);
      std::ranges::move(more, std::back_inserter(found.items));
    }
  } catch (const shard_lost&) {
    // What was taken is not to be lost with it, so the error is left to a later call.
    if (wanted_.what == verb::read) throw;
    own_.is_spent = true;
  }

  void await_hint() {
    // Waiters may be many, so they ask the store ever more seldom. It calls them.
    static std::atomic<int> waiting = 0;
    const auto longest =
        std::min<clock::duration>(job::is_in_task() ? 30s : 500ms * (waiting + 1), 30s);
    auto pause =
        std::clamp<clock::duration>((clock::now() - began_) * (1 + waiting / 16), 100ms, longest);
    if (look_again_in_)
      pause = std::min(
          pause, store::deadline_after(std::chrono::duration<double>(*look_again_in_ + 0.002)) -
                     clock::now());
    const auto until = std::min(deadline_, clock::now() + pause);
    const std::shared_ptr<void> counted((++waiting, nullptr), [](auto) { --waiting; });
    auto& hints = owner_.store_->notifications();
    const auto slice = job::running_task::current() == nullptr
                           ? longest
                           : std::min<clock::duration>(250ms * (1 + waiting / 64), 4s);
    for (auto next = clock::now() + brief_wait;
         !hints.wait_for(own_.id, mark_, std::min(until, next)) && next < until; next += slice)
      cores_.begin();
    if (clock::now() > began_ + brief_wait) cores_.begin();
  }

  void wait(int round) {
    if (!owner_.shards_) return await_hint();
    if (round > 0 || is_parked()) cores_.begin();
    if (is_parked() || round == 0) return;
    const auto pause = std::clamp<clock::duration>((clock::now() - began_) / 8, 1ms, 200ms);
    std::this_thread::sleep_until(std::min(deadline_, clock::now() + pause));
  }

  space& owner_;
  caller& own_;
  tuple_request wanted_;
  time_point deadline_;
  int count_;
  int first_;
  time_point began_ = clock::now();
  std::set<int> lines_;
  store::listener::mark mark_ = 0;
  std::optional<double> look_again_in_;
  job::pause cores_;
};

space::haul space::find(caller& own, tuple_request wanted, time_point deadline) {
  return search(*this, own, std::move(wanted), deadline).run();
}

}  // namespace faust::detail
