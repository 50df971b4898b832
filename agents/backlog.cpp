#include "agents/backlog.hpp"

#include <algorithm>
#include <utility>

#include "agents/execute/ledger.hpp"

namespace faust::agent {
namespace {

using namespace std::chrono_literals;

// From here on, waiting for the store costs more than prefetching could.
constexpr auto far_store = 10ms;
constexpr double short_task = 0.2;
// Prefetching blurs the order of priority, so it starts only in a long run of short tasks.
constexpr std::int64_t shortest_streak = 16;
constexpr std::int64_t largest_reserve = 512;
constexpr std::int64_t largest_far_reserve = 4096;

std::int64_t size_of(const backlog::entry& tasks) {
  return tasks.given.tasks.hi - tasks.given.tasks.lo;
}

}  // namespace

void backlog::add(entry tasks) {
  tasks_ += size_of(tasks);
  held_[tasks.given.of->job.id] += size_of(tasks);
  const auto is_reserved = [](const entry& other) { return other.given.reserved; };
  const auto place = is_reserved(tasks)
                         ? entries_.end()
                         : std::find_if(entries_.begin(), entries_.end(), is_reserved);
  entries_.insert(place, std::move(tasks));
}

std::optional<backlog::entry> backlog::take_next(
    const std::function<bool(const store::amounts&)>& fits) {
  const auto next = std::find_if(entries_.begin(), entries_.end(), [&](const entry& tasks) {
    return !held_.contains(tasks.given.after);
  });
  if (next == entries_.end() || !fits(next->given.of->needs)) return std::nullopt;
  entry task = *next;
  task.given.tasks.hi = ++next->given.tasks.lo;
  --tasks_;
  if (size_of(*next) == 0) entries_.erase(next);
  return task;
}

bool backlog::has_chains() const {
  return std::any_of(entries_.begin(), entries_.end(),
                     [](const entry& tasks) { return tasks.given.after != 0; });
}

void backlog::release(store::job_id job, std::int64_t tasks) {
  if ((held_[job] -= tasks) == 0) held_.erase(job);
}

std::vector<store::job_id> backlog::tails() const {
  auto unfollowed = held_;
  for (const auto& tasks : entries_) unfollowed.erase(tasks.given.after);
  std::vector<store::job_id> jobs;
  jobs.reserve(unfollowed.size());
  for (const auto& [job, tasks] : unfollowed) jobs.push_back(job);
  return jobs;
}

backlog::time_point backlog::next_stale() const {
  return entries_.empty() ? time_point::max() : entries_.front().received + horizon() * 5 / 2;
}

std::vector<store::unstarted_tasks> backlog::take_stale(time_point now) {
  std::vector<store::unstarted_tasks> taken;
  if (now < next_stale()) return taken;
  for (const auto& tasks : entries_) {
    const auto& given = tasks.given;
    taken.push_back({{given.of->job.id, given.tasks.lo, given.tasks.hi}, given.generation});
    release(given.of->job.id, size_of(tasks));
  }
  entries_.clear();
  tasks_ = 0;
  streak_ = 0;
  return taken;
}

void backlog::note_completion(const store::granted_job& of, double seconds, time_point now) {
  release(of.job.id, 1);
  streak_ = seconds > short_task ? 0 : of.class_id == streak_class_ ? streak_ + 1 : 1;
  usual_seconds_ = streak_ <= 1 ? seconds : usual_seconds_ + (seconds - usual_seconds_) / 8;
  streak_class_ = of.class_id;
  streak_cores_ = of.needs.cores;
  recent_completions_.push_back(now);
  if (std::ssize(recent_completions_) > largest_reserve) recent_completions_.pop_front();
}

void backlog::note_round_trip(store::clock::duration time, time_point now) {
  // The shortest tells the distance; the others, how busy the store was.
  if (now > round_trips_since_ + 1min) {
    earlier_round_trip_ = std::exchange(round_trip_, time);
    round_trips_since_ = now;
  }
  round_trip_ = std::min(round_trip_, time);
}

store::clock::duration backlog::distance() const {
  const auto shortest = std::min({round_trip_, earlier_round_trip_, store::clock::duration(1s)});
  return round_trips_since_ == time_point() || shortest < far_store ? 0s : shortest;
}

store::clock::duration backlog::horizon() const { return 100ms + 4 * distance(); }

// Far from the store, the rate so far is the store's and not the host's, so it is worked out.
std::int64_t backlog::reserve_for(int cores) const {
  if (distance() == 0s)
    return streak_ < shortest_streak
               ? 0
               : std::min<std::int64_t>(std::ssize(recent_completions_), streak_);
  constexpr double overhead = 0.0003;
  const double in_horizon =
      std::chrono::duration<double>(horizon()).count() / (usual_seconds_ + overhead);
  const auto at_once = static_cast<double>(std::max(cores / streak_cores_, 1));
  return std::min(
      {static_cast<std::int64_t>(in_horizon * at_once), 64 * streak_, largest_far_reserve});
}

void backlog::complete(store::room& space, int cores, time_point now) {
  while (!recent_completions_.empty() && recent_completions_.front() + horizon() < now)
    recent_completions_.pop_front();
  wanted_ = reserve_for(cores);
  space.reserve = static_cast<int>(std::max<std::int64_t>(wanted_ - tasks_, 0));
  space.reserve_class = streak_class_;
  if (space.reserve > 0 && has_chains()) space.tails = tails();
  for (const auto& tasks : entries_) {
    if (tasks.given.reserved) break;
    subtract(space.free, tasks.given.of->needs, size_of(tasks));
    space.takes_suspect = space.takes_suspect && !tasks.given.suspect;
  }
}

}  // namespace faust::agent
