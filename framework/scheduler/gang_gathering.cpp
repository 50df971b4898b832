#include <algorithm>
#include <tuple>

#include "framework/scheduler/gang_model.hpp"

namespace faust::scheduler::gangs {
namespace {

constexpr std::size_t few_hosts = 16;
constexpr long steps_for_seeds = 200'000;

/// In doubles, since ample memory on many hosts is more than an integer holds.
struct totals {
  double cores = 0;
  double memory = 0;
  double gpus = 0;

  void add(const capacity& part, double times) {
    cores += part.cores * times;
    memory += static_cast<double>(part.memory) * times;
    gpus += part.gpus * times;
  }
};

/// Tells cheaply that some hosts cannot be enough.
class shortfall {
 public:
  explicit shortfall(const model& gang) : gang_(&gang) {
    for (const auto& each : gang.kinds()) {
      unseated_.push_back(static_cast<int>(each.ranks.size()));
      lacking_.add(each.needs, unseated_.back());
    }
  }

  /// Returns how many members of one kind the host could take at most.
  int count_in(int host, const capacity& room) {
    int most = 0;
    for (std::size_t n = 0; n < unseated_.size(); ++n) {
      const kind& each = gang_->kinds()[n];
      if (each.may_use[host] == 0) continue;
      const int seats = times_into(room, each.needs, gang_->rank_count());
      unseated_[n] -= std::min(unseated_[n], seats);
      most = std::max(most, seats);
    }
    if (most > 0) lacking_.add(room, -1);
    return most;
  }

  [[nodiscard]] bool remains() const {
    return lacking_.cores > 0 || lacking_.memory > 0 || lacking_.gpus > 0 ||
           std::ranges::any_of(unseated_, [](int count) { return count > 0; });
  }

 private:
  const model* gang_;
  std::vector<int> unseated_;  // by kind, were each alone
  totals lacking_;
};

class gatherer {
 public:
  gatherer(const model& gang, const offer& offered, double tolerated, long& steps)
      : gang_(gang), room_(offered.room), tolerated_(tolerated), steps_(steps) {
    shortfall all(gang);
    std::vector<int> seats(room_.size());
    for (int host = 0; host < gang.host_count(); ++host) {
      if (offered.is_open[host] != 0) seats[host] = all.count_in(host, room_[host]);
      if (seats[host] > 0) hosts_.push_back(host);
    }
    steps_ += gang.host_count() * (std::ssize(gang.kinds()) + 20);
    if (all.remains()) hosts_.clear();
    std::ranges::stable_sort(hosts_, std::greater(),
                             [&](int host) { return std::pair(seats[host], gang.speed(host)); });
  }

  std::optional<candidate> gather() && {
    if (hosts_.empty()) return {};
    auto anyhow = pack(gang_, room_, hosts_, steps_);
    if (anyhow) consider(std::move(*anyhow));
    const long last_step = steps_ + steps_for_seeds;
    is_covered_.resize(room_.size());
    for (const int seed : hosts_) {
      if (is_covered_[seed] != 0 && hosts_.size() > few_hosts) continue;
      const bool is_threaded = gang_.is_regular() && thread_from(seed);
      if (anyhow && !(is_threaded && gang_.kinds().size() == 1)) grow_from(seed);
      if (steps_ > last_step || (best_ && best_->scored.hosts == 1)) break;
    }
    return std::move(best_);
  }

 private:
  [[nodiscard]] double felt(double cost) const { return std::max(cost, tolerated_); }
  [[nodiscard]] bool is_hopeless(double cost) const {
    return best_ && cost > felt(best_->scored.worst_link);
  }

  void consider(std::vector<int> seats) {
    auto found = gang_.judged(std::move(seats));
    steps_ += 4L * gang_.rank_count();
    const auto key = [&](const score& each) {
      return std::tuple(felt(each.worst_link), each.hosts, each.distance);
    };
    if (!best_ || key(found.scored) < key(best_->scored)) best_ = std::move(found);
  }

  // A seed's close neighbours would mostly lead to the same group again.
  void cover(int seed, int nearest, int host) {
    if (gang_.is_remoter(host, seed)) return;
    if (gang_.link_cost(seed, host) <= 2 * gang_.link_cost(seed, nearest)) is_covered_[host] = 1;
  }

  /// The nearest host that takes the rank. Of equals, a remote one, which leaves the well-linked
  /// ones to serve as bridges; and then the roomiest.
  int next_host(int from, int rank, const std::vector<capacity>& left) {
    const kind& mine = gang_.kind_of(rank);
    int nearest = none;
    double least = forever;
    for (const int host : hosts_) {
      const double cost = felt(gang_.link_cost(from, host));
      const bool is_better = nearest == none || cost < least ||
                             (cost == least && tolerated_ == 0 && gang_.is_remoter(host, nearest));
      if (is_better && mine.may_use[host] != 0 && mine.needs.fits_in(left[host])) {
        nearest = host;
        least = cost;
      }
    }
    steps_ += std::ssize(hosts_);
    return nearest;
  }

  /// Fills host after host in the order of the ranks. False if that leaves a rank with no room.
  bool thread_from(int seed) {
    auto left = room_;
    std::vector<int> seats;
    seats.reserve(gang_.rank_count());
    int second = none;
    for (int rank = 0, host = seed; rank < gang_.rank_count(); ++rank) {
      const kind& mine = gang_.kind_of(rank);
      if (mine.may_use[host] == 0 || !mine.needs.fits_in(left[host])) {
        const int next = next_host(host, rank, left);
        if (next == none) return false;
        if (rank > 0 && is_hopeless(gang_.link_cost(host, next))) return true;
        host = next;
        if (second == none) second = host;
        cover(seed, second, host);
      }
      left[host].add(mine.needs, -1);
      seats.push_back(host);
      ++steps_;
    }
    consider(std::move(seats));
    return true;
  }

  /// Adds the host whose worst link to the group is best, until the group holds the gang.
  void grow_from(int seed) {
    std::vector<int> group;
    std::vector<std::pair<int, double>> outside;  // with that worst link
    for (const int host : hosts_) {
      if (host != seed) outside.emplace_back(host, tolerated_);
    }
    shortfall lacking(gang_);
    std::size_t next_try = 0;
    for (int host = seed;;) {
      group.push_back(host);
      lacking.count_in(host, room_[host]);
      steps_ += std::ssize(outside) + std::ssize(gang_.kinds());
      if (!lacking.remains() && (group.size() >= next_try || outside.empty())) {
        if (auto seats = pack(gang_, room_, group, steps_)) return consider(std::move(*seats));
        next_try = group.size() + group.size() / 8;
      }
      if (outside.empty()) return;
      for (auto& [other, worst] : outside) worst = std::max(worst, gang_.link_cost(host, other));
      const auto nearest = std::ranges::min_element(outside, {}, &std::pair<int, double>::second);
      if (gang_.kinds().size() == 1 && is_hopeless(nearest->second)) return;
      host = nearest->first;
      outside.erase(nearest);
      cover(seed, group.size() > 1 ? group[1] : host, host);
    }
  }

  const model& gang_;
  const std::vector<capacity>& room_;
  double tolerated_;
  long& steps_;
  std::vector<int> hosts_;  // that can take a member, the roomiest first
  std::vector<char> is_covered_;
  std::optional<candidate> best_;
};

}  // namespace

std::optional<candidate> gather(const model& gang, const offer& offered, double tolerated,
                                long& steps) {
  return gatherer(gang, offered, tolerated, steps).gather();
}

}  // namespace faust::scheduler::gangs
