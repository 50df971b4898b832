#include "agents/batch/purchaser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cfloat>

namespace faust::agent {
namespace {

using namespace std::chrono_literals;
using phase = scheduler::holding::phase;
using store::allocation_record;
using store::allocation_state;

constexpr int most_at_one_look = 8;
constexpr double time_to_take_tasks = 2;
constexpr double time_for_all_to_join = 30;

double seconds_between(store::clock::time_point earlier, store::clock::time_point later) {
  return std::chrono::duration<double>(later - earlier).count();
}

// Until its nodes have had their turn, the backlog does not yet show what they take.
phase phase_of(const allocation_record& one) {
  if (one.state == allocation_state::wanted) return phase::wanted;
  if (one.state == allocation_state::releasing || one.left.value_or(1) <= 0) return phase::leaving;
  const bool is_settled =
      one.joined_ago > (one.joined < one.nodes ? time_for_all_to_join : time_to_take_tasks);
  return one.state == allocation_state::running && (is_settled || one.is_used_up) ? phase::running
                                                                                  : phase::coming;
}

// A batch job of a job's own has the size of its task, or of a node's share of its gang.
store::pool_settings sized_for(store::pool_settings each, const store::amounts& needs,
                               const scheduler::demand& tasks, int nodes) {
  const int members = tasks.is_gang ? static_cast<int>((tasks.tasks + nodes - 1) / nodes) : 1;
  each.cores = needs.cores * members;
  each.memory = needs.memory > 0 ? std::optional(needs.memory * members) : std::nullopt;
  each.gpus = needs.gpus > 0 ? std::optional(needs.gpus * members) : std::nullopt;
  return each;
}

}  // namespace

void purchaser::time_demands(planning::pool_demands& backlog, clock::time_point now) {
  const auto key_of = [&](std::size_t n) {
    return std::pair(backlog.sources[n]->asks.id, backlog.sources[n]->job);
  };
  const auto before = std::exchange(waiting_, {});
  for (std::size_t n = 0; n < backlog.demands.size(); ++n)
    waiting_.try_emplace(key_of(n), backlog_clock{"", now, now}).first->second.front +=
        backlog.sources[n]->front;
  for (auto& [key, clocks] : waiting_) {
    const auto known = before.find(key);
    if (known == before.end()) continue;
    clocks.since = known->second.since;
    if (clocks.front == known->second.front) clocks.front_since = known->second.front_since;
  }
  for (std::size_t n = 0; n < backlog.demands.size(); ++n) {
    backlog.demands[n].waited = seconds_between(waiting_[key_of(n)].since, now);
    backlog.demands[n].stalled = seconds_between(waiting_[key_of(n)].front_since, now);
  }
}

std::vector<scheduler::holding> purchaser::holdings_of(const store::pool_record& pool, double lost,
                                                       clock::time_point now) {
  const auto before = std::exchange(needed_at_, {});
  std::vector<scheduler::holding> holdings;
  for (const auto& one : pool.allocations) {
    needed_at_[one.id] = one.is_busy || !before.contains(one.id) ? now : before.at(one.id);
    if (one.is_busy) seen_busy_.insert(one.id);
    const double idle_for = std::min({seconds_between(needed_at_[one.id], now),
                                      one.worked_ago.value_or(scheduler::forever),
                                      one.joined > 0 ? one.joined_ago : DBL_MAX});
    // The pool's own time of idleness may have been changed since.
    const auto idle_limit = one.by_hand || one.only_job != 0 ? one.idle : pool.idle;
    holdings.push_back(
        {one.id, phase_of(one), one.nodes, one.walltime, static_cast<int>(one.hosts.size()),
         one.left.value_or(one.walltime - (lost - pool.margin() + store::margin_of(one.walltime))),
         one.is_busy, idle_for, idle_limit, one.only_job, one.is_used_up});
  }
  std::erase_if(seen_busy_, [this](std::int64_t id) { return !needed_at_.contains(id); });
  return holdings;
}

void purchaser::setback::add(clock::time_point now) {
  until = now + std::min<clock::duration>(1s * (1 << std::min(count++, 9)), 5min);
}

void purchaser::put_off_refused(const store::pool_record& pool, planning::pool_demands& backlog,
                                clock::time_point now) {
  std::erase_if(unjoined_, [&](const auto& asked) {
    const auto one = std::ranges::find(pool.allocations, asked.first, &allocation_record::id);
    if (one == pool.allocations.end()) {
      own_setbacks_[asked.second].add(now);
      return true;
    }
    if (one->joined > 0) own_setbacks_.erase(asked.second);
    return one->joined > 0;
  });
  std::erase_if(own_setbacks_, [&](const auto& one) { return one.second.until + 1h < now; });
  for (auto& tasks : backlog.demands) {
    const auto known = own_setbacks_.find(tasks.only_job);
    tasks.is_put_off = known != own_setbacks_.end() && now < known->second.until;
  }
}

// After a failure it tries one allocation at a time.
int purchaser::most_asked(const store::pool_record& pool, clock::time_point now) {
  if (std::exchange(request_, pool.request) != pool.request) {
    setbacks_ = {};
    own_setbacks_.clear();
  }
  if (std::exchange(failures_, pool.failures) < pool.failures && now >= setbacks_.until)
    setbacks_.add(now);
  if (now < setbacks_.until || (pool.state != "idle" && pool.state != "active")) return 0;
  if (pool.failures == 0)
    return pool.nodes_in(allocation_state::submitting) > 0 ? 0 : most_at_one_look;
  return pool.nodes_queued() > 0 ? 0 : 1;
}

void purchaser::ask(store::client& store, broker& system, const store::pool_record& pool,
                    const planning::pool_demands& backlog,
                    const std::vector<scheduler::allocation_wish>& wishes) {
  auto so_far = pool;
  for (const auto& [nodes, walltime, place, reservation] : wishes) {
    allocation_record wanted;
    store::pool_settings each = pool;
    if (reservation != 0) {
      wanted = *std::ranges::find(pool.allocations, reservation, &allocation_record::id);
    } else {
      const auto& tasks = backlog.demands[place];
      wanted = {0,     pool.name,     allocation_state::wanted, nodes, walltime, pool.idle,
                false, tasks.only_job};
      if (tasks.only_job != 0)
        each = sized_for(each, backlog.sources[place]->asks.needs, tasks, nodes);
    }
    const auto id = store::open_allocation(store, wanted);
    if (!id) continue;
    wanted.id = *id;
    if (wanted.only_job != 0) unjoined_[*id] = wanted.only_job;
    if (!system.submit(so_far, wanted, each))
      return wanted.only_job == 0 ? setbacks_.add(clock::now()) : void();
    if (pool.failures == 0) setbacks_.count = 0;
    so_far.allocations.push_back(wanted);
    so_far.allocations.back().state = allocation_state::queued;
  }
}

void purchaser::provide(store::client& store, broker& system, const store::pool_record& pool,
                        planning::pool_demands backlog) {
  const auto now = clock::now();
  if (pool.failures > 0 || !pool.problem.empty()) store::clear_failures(store, pool.name);
  time_demands(backlog, now);
  backlog.terms.most_asked = most_asked(pool, now);
  put_off_refused(pool, backlog, now);
  const auto decided = scheduler::provide(backlog.terms, holdings_of(pool, backlog.terms.lost, now),
                                          backlog.demands);
  for (const auto id : decided.needed) needed_at_[id] = now;
  for (const auto id : decided.releases) {
    const auto& one = *std::ranges::find(pool.allocations, id, &allocation_record::id);
    const bool was_in_vain =
        !one.by_hand && one.joined > 0 && !one.worked_ago && !one.is_used_up &&
        !seen_busy_.contains(id) && std::ranges::any_of(backlog.demands, [&](const auto& tasks) {
          return (!tasks.is_gang || tasks.tasks <= tasks.slots * one.nodes) &&
                 tasks.only_job == one.only_job && tasks.stalled > one.joined_ago;
        });
    // Or it would be asked for again and again.
    if (was_in_vain) {
      system.give_up(one, fmt::format("the nodes of job {} took none of the tasks that they were "
                                      "for; `faust why` may say why",
                                      one.batch_id));
    } else {
      store::release_allocation(store, id, true);
    }
  }
  ask(store, system, pool, backlog, decided.asks);
}

}  // namespace faust::agent
