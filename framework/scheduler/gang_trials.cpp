#include <algorithm>

#include "framework/scheduler/gang_model.hpp"

namespace faust::scheduler::gangs {
namespace {

constexpr int most_ranks = 64;
constexpr long most_trials = 40'000;

class trials {
 public:
  trials(const model& gang, std::optional<candidate>& best)
      : gang_(gang), best_(best), loads_(gang.host_count(), {0, 0, 0}) {}

  void extend(const score& so_far) {
    if (std::ssize(seats_) == gang_.rank_count()) {
      best_ = {seats_, so_far};
      return;
    }
    const int first = seats_.empty() ? 0 : seats_.back();
    for (int n = 0; n < gang_.host_count() && ++made_ < most_trials; ++n)
      try_host((first + n) % gang_.host_count(), so_far);
  }

 private:
  void try_host(int host, const score& so_far) {
    const auto rank = static_cast<int>(seats_.size());
    const kind& mine = gang_.kind_of(rank);
    if (mine.may_use[host] == 0 || gang_.speed(host) <= 0) return;
    const bool is_new = std::ranges::find(used_, host) == used_.end();
    if (rank > 0 && host != seats_.back()) {
      // Like ranks of a regular gang stay in blocks; in an irregular one their order is all one.
      if (gang_.is_regular() ? !is_new && gang_.kinds().size() == 1
                             : host < seats_.back() && &gang_.kind_of(rank - 1) == &mine) {
        return;
      }
    }
    loads_[host].add(mine.needs, 1);
    const score next = with(host, is_new, so_far);
    if (next.start != forever && (!best_ || next.beats(best_->scored))) {
      seats_.push_back(host);
      if (is_new) used_.push_back(host);
      extend(next);
      if (is_new) used_.pop_back();
      seats_.pop_back();
    }
    loads_[host].add(mine.needs, -1);
  }

  [[nodiscard]] score with(int host, bool is_new, score total) const {
    total.start = std::max(total.start, gang_.ready_for(host, loads_[host]));
    total.slowest = std::min(total.slowest, gang_.speed(host));
    total.hosts += is_new ? 1 : 0;
    if (!seats_.empty()) {
      total.distance += gang_.link_cost(seats_.back(), host);
      total.worst_link = std::max(total.worst_link, gang_.link_cost(seats_.back(), host));
    }
    if (is_new && !gang_.is_regular()) {
      for (const int other : used_)
        total.worst_link = std::max(total.worst_link, gang_.link_cost(host, other));
    }
    total.end = total.start + gang_.duration(total.slowest, total.worst_link);
    return total;
  }

  const model& gang_;
  std::optional<candidate>& best_;
  std::vector<capacity> loads_;
  std::vector<int> seats_;
  std::vector<int> used_;
  long made_ = 0;
};

}  // namespace

void try_all(const model& gang, std::optional<candidate>& best) {
  if (gang.rank_count() <= most_ranks) trials(gang, best).extend({});
}

}  // namespace faust::scheduler::gangs
