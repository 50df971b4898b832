#include <fmt/core.h>

#include <algorithm>
#include <faust/job/job.hpp>
#include <ostream>

#include "advert/control.hpp"
#include "framework/formats/indices.hpp"
#include "framework/formats/text.hpp"
#include "framework/job/attributes.hpp"
#include "framework/job/fetch.hpp"
#include "framework/job/output.hpp"
#include "framework/job/progress.hpp"
#include "framework/job/retry.hpp"
#include "framework/job/session.hpp"
#include "framework/planning/replan.hpp"

namespace faust::job {
namespace {

using stage = creation::stage;

// The contents are private to handles, so these take them by deduction.
stage stage_of(const auto& held) {
  return held.origin ? held.origin->reached.load() : stage::scheduled;
}

const selection& stored_tasks(const auto& held) {
  if (stage_of(held) == stage::withdrawn)
    throw invalid_input("the job was canceled before it was scheduled; create it again");
  if (stage_of(held) == stage::created)
    throw invalid_input("the job is new; call schedule() or run() first");
  return held.tasks;
}

void act(const auto& held, store::action what) {
  store::control(held.owner->store(), what, ranges_of(stored_tasks(held)));
}

std::optional<state> wait_for(const auto& held, store::clock::time_point deadline) {
  if (stage_of(held) == stage::withdrawn) return state::canceled;
  const auto& tasks = stored_tasks(held);
  return waiter(held.owner->store(), tasks, held.owner->begin_wait(tasks)).until(deadline);
}

void copy(const auto& held, bool errors, const byte_sink& sink) {
  if (stage_of(held) != stage::scheduled) return;
  const auto gaps = copy_output(held.owner->store(), held.tasks, {errors, std::nullopt}, sink);
  if (!gaps.empty()) throw error(gaps.front());
}

std::string collect(const auto& held, bool errors) {
  std::string all;
  copy(held, errors, [&](std::string_view bytes) { all += bytes; });
  return all;
}

}  // namespace

const handle::contents& handle::checked() const {
  if (!contents_) throw invalid_input("this handle refers to no job; assign one from a service");
  return *contents_;
}

void handle::run() const {
  if (stage_of(checked()) == stage::created) contents_->owner->schedule(contents_->origin);
}

state handle::wait() const { return *wait_for(checked(), store::clock::time_point::max()); }

bool handle::wait(std::chrono::duration<double> timeout) const {
  return wait_for(checked(), store::deadline_after(timeout)).has_value();
}

state wait_all(const std::vector<job>& jobs) {
  counts ended;
  std::map<session*, selection> by_service;
  for (const auto& each : jobs) {
    const auto& held = each.checked();
    if (stage_of(held) == stage::withdrawn) {
      ++ended[state::canceled];
      continue;
    }
    for (const auto& some : stored_tasks(held)) by_service[held.owner.get()].push_back(some);
  }
  // The newest tends to end last, and the rest can then be passed over together.
  for (const auto& [owner, tasks] : by_service) {
    ++ended[*waiter(owner->store(), {tasks.rbegin(), tasks.rend()})
                 .until(store::clock::time_point::max())];
  }
  return summary_of(ended);
}

void handle::cancel() const {
  const auto& held = checked();
  if (!held.origin || !held.whole || !held.owner->withdraw(*held.origin))
    act(held, store::action::cancel);
}

void handle::suspend() const { act(checked(), store::action::suspend); }
void handle::resume() const { act(checked(), store::action::resume); }
void handle::hold() const { act(checked(), store::action::hold); }
void handle::release() const {
  const auto& held = checked();
  act(held, store::action::release);
  planning::plan_if_awaited(held.owner->store());
}

void handle::retry() const {
  const auto& held = checked();
  held.owner->forget_watch();
  faust::job::retry(held.owner->store(), stored_tasks(held), {});
}

std::string handle::get_job_id() const {
  const auto& held = checked();
  if (stage_of(held) != stage::scheduled || held.tasks.empty()) return "";
  const auto leader = held.tasks[0].row->leader;
  if (held.whole) return std::to_string(leader);
  formats::index_set indices;
  for (const auto& [row, tasks] : held.tasks)
    indices.runs.push_back({row->index_at(tasks.lo), row->index_at(tasks.hi - 1)});
  return fmt::format("{}.{}", leader, formats::format_indices(indices));
}

std::map<state, std::int64_t> handle::get_counts() const {
  const auto& held = checked();
  const auto reached = stage_of(held);
  if (reached == stage::scheduled) return count(held.owner->store(), held.tasks);
  return {{reached == stage::created ? state::new_ : state::canceled, size_of(held.tasks)}};
}

state handle::get_state() const {
  const auto& held = checked();
  return summary_of(stage_of(held) == stage::scheduled ? count(held.owner->store(), held.tasks)
                                                       : counts{get_counts(), {}});
}

description handle::get_description() const {
  const auto& held = checked();
  if (held.tasks.empty()) return {};
  const auto& row = held.tasks[0].row;
  if (held.origin) {
    const auto& rows = held.origin->rows;
    return held.origin->descriptions.at(
        static_cast<std::size_t>(std::find(rows.begin(), rows.end(), row) - rows.begin()));
  }
  const auto added = row->added_environment == 0
                         ? std::vector<std::string>{}
                         : store::read_environment(held.owner->store(), row->added_environment);
  return describe({*row, added, {}});
}

std::optional<int> handle::get_exit_code() const {
  const state now = get_state();
  if (now == state::done) return 0;
  if (!has_ended(now) || stage_of(*contents_) != stage::scheduled) return std::nullopt;
  const auto filter =
      now == state::failed ? store::task_filter::failed : store::task_filter::unsuccessful;
  for (const auto& some : contents_->tasks) {
    const auto first = store::read_tasks(contents_->owner->store(), some.range(), 1, filter);
    if (!first.empty()) return first[0].exit_code;
  }
  return std::nullopt;
}

std::string handle::get_output() const { return collect(checked(), false); }
std::string handle::get_error_output() const { return collect(checked(), true); }

void handle::write_output(std::ostream& out) const {
  copy(checked(), false, [&](std::string_view bytes) { out << bytes; });
}

void handle::write_error_output(std::ostream& out) const {
  copy(checked(), true, [&](std::string_view bytes) { out << bytes; });
}

std::vector<std::string> handle::fetch(const std::string& folder) const {
  const auto& held = checked();
  auto result = faust::job::fetch(held.owner->store(), stored_tasks(held), folder);
  if (!result.problems.empty()) throw error(result.problems.front());
  return std::move(result.files);
}

std::size_t group::size() const {
  const auto& before = checked().members_before;
  return static_cast<std::size_t>(before.back());
}

job group::operator[](std::size_t place) const {
  const auto& held = checked();
  if (place >= size())
    throw invalid_input(fmt::format("the group has {}, so none is number {}",
                                    formats::counted(held.members_before.back(), "member"), place));
  const auto next = std::upper_bound(held.members_before.begin(), held.members_before.end(),
                                     static_cast<std::int64_t>(place));
  const auto& [row, tasks] =
      held.tasks[static_cast<std::size_t>(next - held.members_before.begin() - 1)];
  store::position at = tasks.lo + static_cast<std::int64_t>(place) - *(next - 1);
  for (std::size_t n = 1; n < row->positions.size() && at >= row->positions[n - 1].hi; ++n) {
    at += std::max<std::int64_t>(
        row->positions[n].lo - std::max(row->positions[n - 1].hi, tasks.lo), 0);
  }
  return held.owner->handle_to<job>(held.origin, {{row, {at, at + 1}}}, !row->is_array);
}

}  // namespace faust::job
