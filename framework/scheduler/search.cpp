#include "framework/scheduler/search.hpp"

#include <algorithm>
#include <cmath>

#include "framework/scheduler/analysis.hpp"
#include "framework/scheduler/portfolio.hpp"

namespace faust::scheduler {
namespace {

problem reversed(const problem& asked) {
  problem back{asked.machines, asked.tasks, {}, {}, asked.host_sets, asked.times};
  for (auto& one : back.tasks) {
    one.priority = 0;
    one.running_on = none;
  }
  for (const auto& [parent, child, bytes] : asked.edges)
    back.edges.push_back({child, parent, bytes});
  const auto hosts = asked.machines.hosts.size();
  for (std::size_t a = 0; a < hosts; ++a) {
    for (std::size_t b = 0; b < a; ++b)
      std::swap(back.machines.links[a * hosts + b], back.machines.links[b * hosts + a]);
  }
  return back;
}

std::size_t unplaced(const plan& made) {
  return static_cast<std::size_t>(std::ranges::count(made.slots, none, &slot::host));
}

}  // namespace

struct search::mirror {
  explicit mirror(const problem& forwards) : asked(reversed(forwards)) {}
  problem asked;
  graph tasks{asked};
  placer places{tasks};
};

search::search(const graph& tasks, const effort& budget)
    : tasks_(tasks),
      appraiser_(tasks, budget.caution),
      forwards_(tasks, {.caution = budget.caution}),
      random_(budget.seed),
      bound_(lower_bound(tasks)) {}

search::candidate search::attempt(recipe how) {
  candidate tried{std::move(how), {}};
  tried.made = forwards_.place(tried.how);
  tried.worth = appraiser_.of(tried.made);
  const auto& [cost, energy] = tried.worth;
  if (cost < best_.worth.cost * (1 - 1e-9) ||
      (cost <= best_.worth.cost && energy < best_.worth.energy))
    best_ = tried;
  return tried;
}

search::candidate search::there_and_back(const candidate& from, bool keeps_hosts) {
  if (!backwards_) backwards_ = std::make_shared<mirror>(tasks_.asked);
  recipe back{from.how.method, {}};
  for (const auto& one : from.made.slots) {
    back.keys.push_back(one.finish);
    if (keeps_hosts) back.pins.push_back(one.host);
  }
  const auto late = backwards_->places.place(back);
  backwards_steps_ = backwards_->places.steps();
  if (unplaced(late) > unplaced(from.made)) return from;
  recipe forth{from.how.method, {}};
  for (const auto& one : late.slots) {
    forth.keys.push_back(one.finish);
    forth.pins.push_back(one.host);
  }
  return attempt(std::move(forth));
}

// Takes along the tasks that are joined to it by edges which would otherwise begin to cross.
void search::move_with_neighbours(recipe& how, const plan& made, int t) {
  const int from = made.slots[t].host;
  const int to = random_.among(tasks_.hosts_for(t));
  const double least_cost = tasks_.time_on(t, to) * std::exp(random_.between(-4, 2));
  const auto most = static_cast<std::size_t>(std::exp(random_.between(0, 5)));
  const bool goes_up = random_.chance(0.7);
  const bool goes_down = random_.chance(0.7);
  std::vector<int> moved{t};
  const auto follow = [&](std::span<const graph::arc> arcs) {
    for (const auto& [other, payload, bytes] : arcs) {
      if (moved.size() < most && made.slots[other].host == from &&
          tasks_.transfer(from, to, bytes) > least_cost && std::ranges::count(moved, other) == 0)
        moved.push_back(other);
    }
  };
  for (std::size_t followed = 0; followed < moved.size();) {
    const int next = moved[followed++];
    if (goes_up) follow(tasks_.parents(next));
    if (goes_down) follow(tasks_.children(next));
  }
  for (const int one : moved) how.pins[one] = to;
}

// Swaps its place with that of a task which is somewhat shorter.
void search::exchange(recipe& how, const plan& made, int t) {
  int partner = t;
  double nearest = forever;
  for (int tries = 1 + random_.below(12); tries > 0; --tries) {
    const int other = random_.below(made.slots.size());
    const double distance = std::abs(tasks_[other].work - 0.97 * tasks_[t].work);
    if (other != t && distance < nearest) std::tie(partner, nearest) = std::pair(other, distance);
  }
  std::swap(how.keys[t], how.keys[partner]);
  std::swap(how.pins[t], how.pins[partner]);
}

// Lets the tasks round about it, in time, choose their hosts and their order anew.
void search::shake(recipe& how, const plan& made, int t) {
  const double reach = made.makespan * std::exp(random_.between(-5, 0));
  const double noise = std::exp(random_.between(-5, -0.5));
  const double share = random_.fraction();
  const bool unpins = random_.chance(0.6);
  for (int other = 0; other < tasks_.size(); ++other) {
    if (std::abs(made.slots[other].start - made.slots[t].start) > reach || !random_.chance(share))
      continue;
    how.keys[other] += noise * random_.between(-1, 1) *
                       (made.slots[other].finish - made.slots[other].start + reach / 8);
    if (unpins) how.pins[other] = none;
  }
}

recipe search::changed(const candidate& from, const std::vector<int>& critical) {
  recipe how = from.how;
  how.pins.resize(how.keys.size(), none);
  do {
    const int t = random_.chance(0.75) ? random_.among(critical) : random_.below(how.keys.size());
    if (from.made.slots[t].host == none) continue;
    const double choice = random_.fraction();
    if (choice < 0.3) {
      move_with_neighbours(how, from.made, t);
    } else if (choice < 0.55) {
      exchange(how, from.made, t);
    } else if (choice < 0.7) {
      how.keys[t] += from.made.makespan * std::exp(random_.between(-5, 0));
      if (random_.chance(0.5)) how.pins[t] = none;
    } else {
      shake(how, from.made, t);
    }
  } while (random_.chance(0.3));
  return how;
}

search::candidate search::improve(candidate from, double steps_allowed) {
  const double end = steps() + steps_allowed;
  auto critical = critical_path(tasks_, from.made);
  candidate lowest = from;
  while (steps() < end && !critical.empty() && !is_optimal()) {
    auto next = random_.chance(0.04) ? there_and_back(from, random_.chance(0.6))
                                     : attempt(changed(from, critical));
    const double heat = 0.001 * std::max(end - steps(), 0.0) / steps_allowed;
    if (next.worth.energy > from.worth.energy * (1 + heat * random_.fraction())) continue;
    from = std::move(next);
    critical = critical_path(tasks_, from.made);
    if (from.worth.energy < lowest.worth.energy) lowest = from;
  }
  return lowest;
}

}  // namespace faust::scheduler
