#include "framework/scheduler/gang.hpp"

#include <algorithm>
#include <map>
#include <queue>

#include "framework/scheduler/gang_model.hpp"

namespace faust::scheduler {
namespace {

using namespace gangs;

constexpr long most_steps = 2'000'000;

/// Waiting longer, or putting up with slower hosts, can only make for better links. So a seating
/// for the latest start and lowest speed of a range bounds the whole range: branch and bound.
class search {
 public:
  explicit search(const model& gang) : gang_(gang), moments_(gang.moments()) {
    for (int host = 0; host < gang.host_count(); ++host) {
      if (gang.speed(host) > 0) speeds_.push_back(gang.speed(host));
    }
    std::ranges::sort(speeds_, std::greater());
    speeds_.erase(std::unique(speeds_.begin(), speeds_.end()), speeds_.end());
  }

  std::optional<candidate> best() && {
    if (speeds_.empty()) return {};
    queue({{0, moments_.size() - 1}, {0, speeds_.size() - 1}}, 0);
    while (!ranges_.empty() && steps_ < most_steps) {
      const range next = ranges_.top();
      ranges_.pop();
      if (best_ && next.bound >= best_->scored.end) break;
      split(next);
    }
    if (best_) tidy(*best_);
    return std::move(best_);
  }

 private:
  struct span {
    std::size_t first;
    std::size_t last;
  };
  struct range {
    span moments;
    span speeds;
    double bound = 0;
    bool operator<(const range& other) const { return bound > other.bound; }
  };

  /// To a gang that does not talk, all links are equal.
  [[nodiscard]] double tolerance(double if_it_talks) const {
    if (gang_.talks()) return if_it_talks;
    return forever;
  }

  void queue(range next, double worst_link) {
    next.bound =
        moments_[next.moments.first] + gang_.duration(speeds_[next.speeds.first], worst_link);
    ranges_.push(next);
  }

  void split(const range& whole) {
    const auto worst_link = link_at(whole.moments.last, whole.speeds.last);
    if (!worst_link) return;
    const double waiting = moments_[whole.moments.last] - moments_[whole.moments.first];
    const double slowing = gang_.duration(speeds_[whole.speeds.last], 0) -
                           gang_.duration(speeds_[whole.speeds.first], 0);
    if (waiting == 0 && slowing == 0) return;
    const auto side = waiting > slowing ? &range::moments : &range::speeds;
    range low = whole;
    range high = whole;
    (low.*side).last = ((whole.*side).first + (whole.*side).last) / 2;
    (high.*side).first = (low.*side).last + 1;
    queue(low, *worst_link);
    queue(high, *worst_link);
  }

  std::optional<double> link_at(std::size_t moment, std::size_t speed) {
    const auto [known, is_new] = links_.try_emplace({moment, speed});
    if (is_new) {
      known->second = try_offer(offer_at(moments_[moment], speeds_[speed]), tolerance(0));
    }
    return known->second;
  }

  [[nodiscard]] offer offer_at(double time, double least_speed) const {
    offer made;
    for (int host = 0; host < gang_.host_count(); ++host) {
      made.room.push_back(gang_.room_at(host, time));
      made.is_open.push_back(gang_.speed(host) >= least_speed ? 1 : 0);
    }
    return made;
  }

  /// Returns the worst link of the seating that the offer leads to.
  std::optional<double> try_offer(const offer& offered, double tolerated) {
    auto found = gather(gang_, offered, tolerated, steps_);
    if (!found) return {};
    const double worst_link = found->scored.worst_link;
    if (!best_ || found->scored.beats(best_->scored)) best_ = std::move(found);
    return worst_link;
  }

  /// Looks for as early an end on fewer hosts, and then for a better order of those.
  /// `leader` is the best seating, and changes with it.
  void tidy(const candidate& leader) {
    auto offered = offer_at(leader.scored.start, leader.scored.slowest);
    try_offer(offered, tolerance(leader.scored.worst_link));
    std::ranges::fill(offered.is_open, 0);
    for (const int host : leader.hosts) offered.is_open[host] = 1;
    try_offer(offered, 0);
  }

  const model& gang_;
  std::vector<double> moments_;
  std::vector<double> speeds_;  // descending
  std::priority_queue<range> ranges_;
  std::map<std::pair<std::size_t, std::size_t>, std::optional<double>> links_;
  std::optional<candidate> best_;
  long steps_ = 0;
};

}  // namespace

std::optional<seating> seat_gang(const gang_request& gang, const platform& machines,
                                 const std::vector<vacancy>& room) {
  if (gang.members.empty()) return seating();
  const model asked(gang, machines, room);
  auto best = search(asked).best();
  try_all(asked, best);
  if (!best) return {};
  const score& found = best->scored;
  return seating{std::move(best->hosts), found.start,
                 asked.duration(found.slowest, found.worst_link)};
}

}  // namespace faust::scheduler
