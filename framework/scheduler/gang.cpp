#include "framework/scheduler/gang.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>

namespace faust::scheduler {
namespace {

constexpr double gigabit = 125e6;
constexpr double usual_work = 60;
constexpr double within_a_host = 0.02;
constexpr std::size_t most_levels = 8;

// So many of the values, evenly spread, with the first and the last.
std::vector<double> some_of(const std::set<double>& values) {
  const std::vector<double> all(values.begin(), values.end());
  if (all.size() <= most_levels) return all;
  std::vector<double> chosen;
  for (std::size_t n = 0; n < most_levels; ++n) chosen.push_back(all[n * (all.size() - 1) / (most_levels - 1)]);
  return chosen;
}

class seater {
 public:
  seater(const gang_request& gang, const platform& machines) : gang_(gang), machines_(machines) {
    for (const auto& set : gang.host_sets) {
      allowed_.emplace_back(machines.hosts.size());
      for (const int host : set) allowed_.back()[host] = true;
    }
  }

  void consider(double start, const std::vector<capacity>& free, double least_speed) {
    std::vector<int> hosts;
    for (int host = 0; host < std::ssize(free); ++host) {
      const auto& one = machines_.hosts[host];
      if (one.has.cores > 0 && free[host].cores > 0 && one.speed >= least_speed) hosts.push_back(host);
    }
    std::ranges::stable_sort(hosts, std::greater(), [&](int host) { return std::pair(free[host].cores, machines_.hosts[host].speed); });
    int cores = 0;
    for (const int host : hosts) cores += std::min(free[host].cores, 1'000'000);
    if (cores < std::ssize(gang_.members)) return;
    for (std::size_t first = 0; first < std::min<std::size_t>(hosts.size(), 32); ++first) {
      auto way = way_from(hosts, first, free);
      if (!weigh(in_blocks(way, free), start)) weigh(hardest_first(way, free), start);
    }
  }

  std::optional<seating> best;

 private:
  // Time on this link over time on the reference. A millisecond of latency counts as much as that link.
  [[nodiscard]] double slowness(int a, int b) const {
    if (a == b) return within_a_host;
    const auto& there = machines_.between(a, b);
    const auto& back = machines_.between(b, a);
    return std::max(gigabit / std::min(there.bandwidth, back.bandwidth) + std::max(there.latency - 0.0002, 0.0) * 1000, 2 * within_a_host);
  }

  // Each next host is the nearest: to the last, or for an irregular gang to all so far.
  [[nodiscard]] std::vector<int> way_from(std::vector<int> hosts, std::size_t first, const std::vector<capacity>& free) const {
    std::rotate(hosts.begin(), hosts.begin() + static_cast<std::ptrdiff_t>(first), hosts.begin() + static_cast<std::ptrdiff_t>(first) + 1);
    std::vector<double> distance(free.size());
    for (auto next = hosts.begin() + 1; next != hosts.end() && gang_.comm_ratio > 0; ++next) {
      for (auto other = next; other != hosts.end(); ++other) {
        const double kept = gang_.pattern == comm_pattern::irregular ? distance[*other] : 0;
        distance[*other] = std::max(kept, slowness(*(next - 1), *other));
      }
      const auto nearest = std::min_element(next, hosts.end(), [&](int a, int b) { return distance[a] < distance[b]; });
      std::rotate(next, nearest, nearest + 1);
    }
    return hosts;
  }

  [[nodiscard]] bool fits(const gang_request::member& member, int host, const capacity& free) const {
    return member.needs.fits_in(free) && (member.host_set == none || allowed_[member.host_set][host]);
  }

  [[nodiscard]] std::vector<int> in_blocks(const std::vector<int>& way, std::vector<capacity> free) const {
    std::vector<int> seats;
    auto host = way.begin();
    for (const auto& member : gang_.members) {
      while (host != way.end() && !fits(member, *host, free[*host])) ++host;
      if (host == way.end()) return {};
      free[*host].add(member.needs, -1);
      seats.push_back(*host);
    }
    return seats;
  }

  // For members so unlike that they do not fit in the order of their ranks.
  [[nodiscard]] std::vector<int> hardest_first(const std::vector<int>& way, std::vector<capacity> free) const {
    std::vector<std::size_t> ranks(gang_.members.size());
    std::iota(ranks.begin(), ranks.end(), 0);
    std::ranges::stable_sort(ranks, std::greater(), [&](std::size_t rank) {
      const auto& [needs, set] = gang_.members[rank];
      return std::tuple(set == none ? -std::ssize(free) : -std::ssize(gang_.host_sets[set]), needs.gpus, needs.cores, needs.memory);
    });
    std::vector<int> seats(ranks.size());
    for (const auto rank : ranks) {
      const auto host = std::ranges::find_if(way, [&](int one) { return fits(gang_.members[rank], one, free[one]); });
      if (host == way.end()) return {};
      free[*host].add(gang_.members[rank].needs, -1);
      seats[rank] = *host;
    }
    return seats;
  }

  bool weigh(std::vector<int> seats, double start) {
    if (seats.empty()) return false;
    const std::set<int> used(seats.begin(), seats.end());
    double speed = forever;
    double slowest = seats.size() > 1 ? within_a_host : 0;
    for (std::size_t rank = 1; rank < seats.size(); ++rank) slowest = std::max(slowest, slowness(seats[rank - 1], seats[rank]));
    for (const int host : used) {
      speed = std::min(speed, machines_.hosts[host].speed);
      for (auto other = used.begin(); gang_.pattern == comm_pattern::irregular && *other < host; ++other)
        slowest = std::max(slowest, slowness(host, *other));
    }
    const double duration = (gang_.work > 0 ? gang_.work : usual_work) * (1 / speed + gang_.comm_ratio * slowest);
    const double gain = best ? best->start + best->duration - start - duration : forever;
    if (gain > 1e-9 * duration || (gain > -1e-9 * duration && used.size() < hosts_used_)) {
      best = {std::move(seats), start, duration};
      hosts_used_ = used.size();
    }
    return true;
  }

  const gang_request& gang_;
  const platform& machines_;
  std::vector<std::vector<bool>> allowed_;
  std::size_t hosts_used_ = 0;
};

}  // namespace

std::optional<seating> seat_gang(const gang_request& gang, const platform& machines, const std::vector<vacancy>& room) {
  std::set<double> starts{0};
  std::set<double> speeds;
  for (std::size_t host = 0; host < room.size(); ++host) {
    if (machines.hosts[host].has.cores == 0) continue;
    speeds.insert(machines.hosts[host].speed);
    for (const auto& release : room[host].later) starts.insert(release.at);
  }
  seater seats(gang, machines);
  for (const double start : some_of(starts)) {
    std::vector<capacity> free;
    for (const auto& host : room) {
      free.push_back(host.free);
      for (const auto& release : host.later) free.back().add(release.freed, release.at <= start ? 1 : 0);
    }
    for (const double speed : some_of(speeds)) seats.consider(start, free, speed);
  }
  return seats.best;
}

}  // namespace faust::scheduler
