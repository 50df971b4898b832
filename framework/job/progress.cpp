#include "framework/job/progress.hpp"

#include <algorithm>
#include <array>
#include <faust/remote_error.hpp>
#include <ostream>
#include <utility>

#include "advert/reader.hpp"
#include "framework/deploy/local_agent.hpp"
#include "framework/formats/text.hpp"
#include "framework/job/running_task.hpp"

namespace faust::job {
namespace {

using namespace std::chrono_literals;

constexpr std::array<std::string_view, 8> state_names{"new",       "pending", "held",   "running",
                                                      "suspended", "done",    "failed", "canceled"};

}  // namespace

std::string to_string(state value) {
  return std::string(state_names.at(static_cast<std::size_t>(value)));
}

std::ostream& operator<<(std::ostream& out, state value) { return out << to_string(value); }

state state_named(std::string_view name) {
  const auto* found = std::find(state_names.begin(), state_names.end(), name);
  if (found == state_names.end()) {
    throw invalid_input(formats::in_quotes(name) + " is not a state" +
                        formats::spelling_hint(name, {state_names.begin(), state_names.end()}));
  }
  return static_cast<state>(found - state_names.begin());
}

state summary_of(const counts& tasks) {
  for (const auto telling :
       {state::new_, state::running, state::suspended, state::pending, state::held}) {
    if (tasks.contains(telling)) return telling;
  }
  if (tasks.of_overseer)
    return tasks.of_overseer == state::pending ? state::running : *tasks.of_overseer;
  return tasks.contains(state::failed)     ? state::failed
         : tasks.contains(state::canceled) ? state::canceled
                                           : state::done;
}

std::vector<counts> count_each(store::client& store, const std::vector<selection>& jobs) {
  std::vector<selection> counted;
  std::vector<store::task_range> ranges;
  for (const auto& tasks : jobs) {
    for (const auto& some : counted.emplace_back(deciding(tasks))) ranges.push_back(some.range());
  }
  const auto of_ranges = store::count_tasks(store, ranges);
  auto next = of_ranges.begin();
  std::vector<counts> of_jobs(jobs.size());
  for (std::size_t n = 0; n < jobs.size(); ++n) {
    for (const auto& some : counted[n]) {
      const auto& own = *next++;
      const bool oversees = some.row->is_overseer() && !own.empty();
      if (oversees && counted[n].size() == 1)
        of_jobs[n].of_overseer = state_named(own.begin()->first);
      for (const auto& [name, tasks] : oversees ? store::count_overseen(store, some.row->id) : own)
        of_jobs[n][state_named(name)] += tasks;
    }
  }
  return of_jobs;
}

counts count(store::client& store, const selection& tasks) {
  auto found = count_each(store, {tasks})[0];
  if (found.empty() && !found.of_overseer && !tasks.empty())
    throw not_found("job " + std::to_string(tasks[0].row->leader) + " was purged");
  return found;
}

waiter::waiter(store::client& store, const selection& tasks,
               std::optional<store::listener::mark> watched_since)
    : store_(store), ranges_(ranges_of(deciding(tasks))), watched_since_(watched_since) {}

void waiter::revive_agent() {
  if (store::clock::now() < agent_seen_ + 250ms || running_task::current() != nullptr) return;
  agent_seen_ = store::clock::now();
  const deploy::local_agent agent(store_.where());
  if (agent.pid()) return;
  if (store_.where().is_stopped())
    throw store::store_closed(
        "`faust down` stopped the agent; the jobs are kept, and `faust up` goes on with them");
  agent.ensure_running();
}

bool waiter::look(store::clock::time_point answer_by, store::listener::mark since) {
  if (passed_ < ranges_.size() && store_.notifications().heard_done(ranges_[passed_].job, since))
    ++passed_;
  for (std::size_t batch = 16; passed_ < ranges_.size();
       batch = std::min<std::size_t>(batch * 4, 4096)) {
    const auto first = ranges_.begin() + static_cast<std::ptrdiff_t>(passed_);
    const std::vector<store::task_range> next(
        first, first + static_cast<std::ptrdiff_t>(std::min(batch, ranges_.size() - passed_)));
    const auto states = store::await(store_, next, answer_by);
    for (const auto& name : states) ++ended_[state_named(name)];
    passed_ += states.size();
    if (states.size() < next.size()) {
      in_one_look_ = passed_ == 0;
      revive_agent();
      return false;
    }
  }
  // A failure that was passed over may have been taken back since, as its host's.
  if (!std::exchange(in_one_look_, true) && summary_of(ended_) != state::done) {
    passed_ = 0;
    ended_.clear();
    return look(answer_by, since);
  }
  return true;
}

std::optional<state> waiter::until(store::clock::time_point deadline) {
  pause cores;
  // The store has been asked for word already, so a short job needs no call at all.
  if (const auto since = std::exchange(watched_since_, std::nullopt)) {
    auto& hints = store_.notifications();
    cores.begin();
    hints.wait(*since, std::min(deadline, store::clock::now() + 20ms));
    if (hints.heard_done(ranges_[0].job, *since)) return state::done;
  }
  const bool over = store_.wait_until(deadline, [&](auto answer_by, auto since) {
    if (look(answer_by, since)) return true;
    cores.begin();
    return false;
  });
  return over ? std::optional(summary_of(ended_)) : std::nullopt;
}

}  // namespace faust::job
