#include "framework/scheduler/gang_model.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

namespace faust::scheduler::gangs {
namespace {

constexpr double unknown_work = 60;
constexpr link lan{.bandwidth = 125e6, .latency = 0.0002};
// On the LAN, a fifth of such a message's time is latency.
constexpr std::int64_t typical_message = 100'000;

double cost_of(const link& way) {
  // Hosts with a file system in common move files for nothing, but messages still cross a LAN.
  if (way.bandwidth == forever && way.latency == 0) return 1;
  return std::max(model::within_a_host,
                  way.time_for(typical_message) / lan.time_for(typical_message));
}

}  // namespace

int times_into(const capacity& room, const capacity& needs, int most) {
  if (!needs.fits_in(room)) return 0;
  std::int64_t times = most;
  if (needs.cores > 0) times = std::min<std::int64_t>(times, room.cores / needs.cores);
  if (needs.memory > 0) times = std::min(times, room.memory / needs.memory);
  if (needs.gpus > 0) times = std::min<std::int64_t>(times, room.gpus / needs.gpus);
  return static_cast<int>(times);
}

bool score::beats(const score& other) const {
  constexpr double rounding = 1e-9;
  if (std::abs(end - other.end) > rounding * other.end) return end < other.end;
  if (hosts != other.hosts) return hosts < other.hosts;
  return distance < other.distance * (1 - rounding);
}

model::model(const gang_request& gang, const platform& machines, const std::vector<vacancy>& room)
    : work_(gang.work > 0 ? gang.work : unknown_work),
      talk_(work_ * std::max(0.0, gang.comm_ratio)),
      is_regular_(gang.pattern == comm_pattern::regular) {
  const auto count = machines.hosts.size();
  link_costs_.assign(count * count, within_a_host);
  remoteness_.resize(count);
  for (int a = 0; a < std::ssize(machines.hosts); ++a) {
    speeds_.push_back(machines.hosts[a].speed);
    steps_.push_back(steps_of(room.at(a)));
    for (int b = 0; b < a; ++b) {
      link_costs_[a * count + b] = link_costs_[b * count + a] =
          std::max(cost_of(machines.between(a, b)), cost_of(machines.between(b, a)));
      remoteness_[a] += link_cost(a, b);
      remoteness_[b] += link_cost(a, b);
    }
  }
  sort_members(gang);
}

std::vector<model::step> model::steps_of(vacancy offer) {
  std::ranges::sort(offer.later, {}, &vacancy::release::at);
  std::vector<step> steps{{0, offer.free}};
  for (const auto& [at, freed] : offer.later) {
    if (at == forever) break;
    if (at > steps.back().at) steps.push_back({at, steps.back().room});
    steps.back().room.add(freed, 1);
  }
  // A host that is short of one thing can still take a member that needs none of it.
  for (auto& [at, room] : steps)
    room = {std::max(room.cores, 0), std::max<std::int64_t>(room.memory, 0),
            std::max(room.gpus, 0)};
  return steps;
}

void model::sort_members(const gang_request& gang) {
  std::map<std::tuple<int, std::int64_t, int, int>, std::vector<int>, std::greater<>> alike;
  for (int rank = 0; rank < std::ssize(gang.members); ++rank) {
    const auto& [needs, host_set] = gang.members[rank];
    alike[{needs.cores, needs.memory, needs.gpus, host_set}].push_back(rank);
  }
  // Each kind's seats on all hosts together, were it alone.
  std::multimap<std::int64_t, kind> by_seats;
  for (const auto& [key, ranks] : alike) {
    const auto& [needs, host_set] = gang.members[ranks[0]];
    kind made{needs, std::vector<char>(speeds_.size(), host_set == none ? 1 : 0), ranks};
    if (host_set != none) {
      for (const int host : gang.host_sets.at(host_set)) made.may_use.at(host) = 1;
    }
    std::int64_t seats = 0;
    for (int host = 0; host < host_count(); ++host) {
      if (made.may_use[host] != 0) seats += times_into(steps_[host].back().room, needs, 1 << 20);
    }
    by_seats.emplace(seats, std::move(made));
  }
  kind_numbers_.resize(gang.members.size());
  for (auto& [seats, each] : by_seats) {
    for (const int rank : each.ranks) kind_numbers_[rank] = static_cast<int>(kinds_.size());
    kinds_.push_back(std::move(each));
  }
}

std::vector<double> model::moments() const {
  std::vector<double> all;
  for (const auto& steps : steps_) {
    for (const auto& each : steps) all.push_back(each.at);
  }
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

capacity model::room_at(int host, double time) const {
  return std::prev(std::ranges::upper_bound(steps_[host], time, {}, &step::at))->room;
}

double model::ready_for(int host, const capacity& load) const {
  const auto first = std::ranges::partition_point(
      steps_[host], [&](const step& each) { return !load.fits_in(each.room); });
  if (first == steps_[host].end()) return forever;
  return first->at;
}

candidate model::judged(std::vector<int> hosts) const {
  score total;
  std::vector<capacity> loads(speeds_.size(), {0, 0, 0});
  std::vector<char> is_used(speeds_.size());
  std::vector<int> used;
  for (int rank = 0; rank < rank_count(); ++rank) {
    const int host = hosts[rank];
    loads[host].add(kind_of(rank).needs, 1);
    if (std::exchange(is_used[host], 1) == 0) used.push_back(host);
    if (rank == 0) continue;
    const double cost = link_cost(hosts[rank - 1], host);
    total.distance += cost;
    total.worst_link = std::max(total.worst_link, cost);
  }
  for (const int host : used) {
    total.start = std::max(total.start, ready_for(host, loads[host]));
    total.slowest = std::min(total.slowest, speed(host));
    for (auto other = used.begin(); !is_regular_ && *other != host; ++other)
      total.worst_link = std::max(total.worst_link, link_cost(host, *other));
  }
  total.hosts = static_cast<int>(used.size());
  total.end = total.start + duration(total.slowest, total.worst_link);
  return {std::move(hosts), total};
}

}  // namespace faust::scheduler::gangs
