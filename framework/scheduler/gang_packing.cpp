#include <algorithm>
#include <tuple>

#include "framework/scheduler/gang_model.hpp"

namespace faust::scheduler::gangs {
namespace {

class packer {
 public:
  packer(const model& gang, std::vector<capacity> room, const std::vector<int>& hosts, long& steps)
      : gang_(gang),
        hosts_(hosts),
        steps_(steps),
        left_(std::move(room)),
        guests_(left_.size()),
        seats_(gang.rank_count(), none) {}

  std::optional<std::vector<int>> pack() && {
    for (const auto& each : gang_.kinds()) {
      auto host = hosts_.begin();
      for (const int rank : each.ranks) {
        while (host != hosts_.end() && !fits(each, *host)) ++host;
        if (host != hosts_.end()) {
          seat(rank, *host);
          continue;
        }
        is_visited_.assign(left_.size(), 0);
        if (!squeeze_in(rank)) return {};
      }
      steps_ += (host - hosts_.begin()) + std::ssize(each.ranks);
    }
    return std::move(seats_);
  }

 private:
  [[nodiscard]] bool fits(const kind& each, int host) const {
    return each.may_use[host] != 0 && each.needs.fits_in(left_[host]);
  }

  void seat(int rank, int host) {
    left_[host].add(gang_.kind_of(rank).needs, -1);
    guests_[host].push_back(rank);
    seats_[rank] = host;
  }

  void unseat(int rank, int host) {
    left_[host].add(gang_.kind_of(rank).needs, 1);
    std::erase(guests_[host], rank);
  }

  // An augmenting path, as in bipartite matching: exact when members differ only in their hosts.
  bool squeeze_in(int rank) {
    const kind& mine = gang_.kind_of(rank);
    steps_ += 2 * std::ssize(hosts_);
    const auto open = std::ranges::find_if(
        hosts_, [&](int host) { return is_visited_[host] == 0 && fits(mine, host); });
    if (open != hosts_.end()) {
      seat(rank, *open);
      return true;
    }
    return std::ranges::any_of(hosts_, [&](int host) {
      return mine.may_use[host] != 0 && is_visited_[host] == 0 && displace_on(host, rank);
    });
  }

  bool displace_on(int host, int rank) {
    is_visited_[host] = 1;
    const kind& mine = gang_.kind_of(rank);
    const kind* tried = &mine;
    for (const int guest : guests_[host]) {
      const kind& theirs = gang_.kind_of(guest);
      capacity without = left_[host];
      without.add(theirs.needs, 1);
      if (&theirs == tried || &theirs == &mine || !mine.needs.fits_in(without)) continue;
      tried = &theirs;
      if (!squeeze_in(guest)) continue;
      unseat(guest, host);
      seat(rank, host);
      return true;
    }
    return false;
  }

  const model& gang_;
  const std::vector<int>& hosts_;
  long& steps_;
  std::vector<capacity> left_;
  std::vector<std::vector<int>> guests_;
  std::vector<int> seats_;
  std::vector<char> is_visited_;
};

}  // namespace

std::optional<std::vector<int>> pack(const model& gang, const std::vector<capacity>& room,
                                     const std::vector<int>& hosts, long& steps) {
  if (auto seats = packer(gang, room, hosts, steps).pack()) return seats;
  if (gang.kinds().size() == 1) return {};
  // Large members may have broken up the hosts that others needed: fill the small hosts first.
  auto smallest_first = hosts;
  std::ranges::stable_sort(smallest_first, {}, [&](int host) {
    return std::tuple(room[host].gpus, room[host].cores, room[host].memory);
  });
  return packer(gang, room, smallest_first, steps).pack();
}

}  // namespace faust::scheduler::gangs
