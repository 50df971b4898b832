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
constexpr std::int64_t largest_reserve_of_functions = 65536;

std::int64_t size_of(const backlog::entry& tasks) {
  return tasks.given.tasks.hi - tasks.given.tasks.lo;
}

bool is_chunk(const backlog::entry& tasks) { return !tasks.given.of->job.scheme.empty(); }

}  // namespace

void backlog::add(entry tasks) {
  tasks_ += size_of(tasks);
  hold(tasks.given.of->job, size_of(tasks));
  const auto is_reserved = [](const entry& other) { return other.given.reserved; };
  const auto place = is_reserved(tasks)
                         ? entries_.end()
                         : std::find_if(entries_.begin(), entries_.end(), is_reserved);
  entries_.insert(place, std::move(tasks));
}

void backlog::put_back(entry tasks) {
  tasks_ += size_of(tasks);
  entries_.push_front(std::move(tasks));
}

std::optional<backlog::entry> backlog::take_next(
    const std::function<bool(const store::amounts&)>& fits,
    const std::function<std::int64_t(entry&)>& portion) {
  const auto next = std::find_if(entries_.begin(), entries_.end(), [&](const entry& tasks) {
    // A chunk stays for long, so one that does not fit holds up nothing.
    return !held_.contains(tasks.given.after) && (!is_chunk(tasks) || fits(tasks.given.of->needs));
  });
  if (next == entries_.end() || !fits(next->given.of->needs)) return std::nullopt;
  const auto count = next->given.of->job.function ? portion(*next) : 1;
  if (count == 0) return std::nullopt;
  entry task = *next;
  task.cuts.reset();
  task.given.tasks.hi = next->given.tasks.lo += count;
  tasks_ -= count;
  if (size_of(*next) == 0) entries_.erase(next);
  return task;
}

void backlog::drop(const store::task_range& tasks, std::optional<int> generation) {
  for (auto& own : std::exchange(entries_, {})) {
    const auto [lo, hi] = own.given.tasks;
    if (own.given.of->job.id != tasks.job || hi <= tasks.lo || lo >= tasks.hi ||
        (generation && own.given.generation != *generation)) {
      entries_.push_back(std::move(own));
      continue;
    }
    tasks_ -= std::min(hi, tasks.hi) - std::max(lo, tasks.lo);
    for (const store::run kept : {store::run{lo, tasks.lo}, {tasks.hi, hi}}) {
      if (kept.lo < kept.hi) entries_.emplace_back(own).given.tasks = kept;
    }
  }
}

bool backlog::has_chunks() const { return std::ranges::any_of(entries_, is_chunk); }

bool backlog::has_tasks_of(store::job_id job) const {
  return std::ranges::any_of(entries_,
                             [&](const entry& tasks) { return tasks.given.of->job.id == job; });
}

bool backlog::has_chains() const {
  return std::any_of(entries_.begin(), entries_.end(),
                     [](const entry& tasks) { return tasks.given.after != 0; });
}

void backlog::hold(const store::launch& job, std::int64_t more) {
  if (!job.function && (held_[job.id] += more) == 0) held_.erase(job.id);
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
  const auto first = std::ranges::find_if_not(entries_, is_chunk);
  return first == entries_.end() ? time_point::max() : first->received + horizon() * 5 / 2;
}

std::vector<store::unstarted_tasks> backlog::take_stale(time_point now) {
  std::vector<store::unstarted_tasks> taken;
  if (now < next_stale()) return taken;
  std::erase_if(entries_, [&](const entry& tasks) {
    if (is_chunk(tasks) && now != time_point::max()) return false;
    const auto& given = tasks.given;
    taken.push_back({{given.of->job.id, given.tasks.lo, given.tasks.hi}, given.generation});
    hold(given.of->job, -size_of(tasks));
    tasks_ -= size_of(tasks);
    return true;
  });
  streak_ = 0;
  return taken;
}

void backlog::note_completion(const store::granted_job& of, double seconds, time_point now,
                              std::int64_t count) {
  hold(of.job, -count);
  if (of.needs.cores == 0) return;
  const bool goes_on =
      of.class_id == streak_class_ && of.job.function.has_value() == streak_is_of_functions_;
  streak_ = seconds > short_task ? 0 : goes_on ? streak_ + count : count;
  usual_seconds_ = streak_ <= count ? seconds : usual_seconds_ + (seconds - usual_seconds_) / 8;
  streak_class_ = of.class_id;
  streak_cores_ = of.needs.cores;
  streak_is_of_functions_ = of.job.function.has_value();
  recent_completions_.emplace_back(now, count);
  recently_completed_ += count;
  if (std::ssize(recent_completions_) > largest_reserve) forget_completion();
}

void backlog::forget_completion() {
  recently_completed_ -= recent_completions_.front().second;
  recent_completions_.pop_front();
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
               : std::min({recently_completed_, streak_, largest_reserve_of_functions});
  const double overhead = streak_is_of_functions_ ? 2e-6 : 0.0003;
  const double in_horizon =
      std::chrono::duration<double>(horizon()).count() / (usual_seconds_ + overhead);
  const auto at_once = static_cast<double>(std::max(cores / streak_cores_, 1));
  return std::min({static_cast<std::int64_t>(in_horizon * at_once), 64 * streak_,
                   streak_is_of_functions_ ? largest_reserve_of_functions : largest_far_reserve});
}

void backlog::complete(store::room& space, int cores, time_point now) {
  while (!recent_completions_.empty() && recent_completions_.front().first + horizon() < now)
    forget_completion();
  wanted_ = reserve_for(cores);
  space.reserve = static_cast<int>(std::max<std::int64_t>(wanted_ - tasks_, 0));
  space.reserve_class = streak_class_;
  if (space.reserve > 0 && has_chains()) space.tails = tails();
  space.free = room_after_grants(std::move(space.free));
  for (const auto& tasks : entries_)
    space.takes_suspect = space.takes_suspect && (tasks.given.reserved || !tasks.given.suspect);
}

store::amounts backlog::room_after_grants(store::amounts room) const {
  for (const auto& tasks : entries_) {
    if (!tasks.given.reserved) subtract(room, tasks.given.of->needs, size_of(tasks));
  }
  return room;
}

}  // namespace faust::agent
