#include "framework/condor/minding.hpp"

#include <algorithm>

#include "advert/control.hpp"
#include "advert/reader.hpp"
#include "framework/condor/policy.hpp"
#include "framework/condor/user_log.hpp"

namespace faust::condor {
namespace {

using store::proc_record;
using action = periodic_verdict::action;

// For the rest of a gang to end by itself once its rank 0 has.
constexpr double gang_grace = 2;

bool has_ended(const proc_record& some) {
  return some.state == "failed" || some.state == "canceled";
}

bool may_have(const store::job_record& row, const char* name) {
  return settings::unpacked(row.condor).has(name) ||
         std::ranges::count(row.columns, std::string(column_prefix) + name) > 0;
}

void carry_out(queued_cluster& cluster, const store::task_range& tasks,
               const periodic_verdict& verdict) {
  auto& store = cluster.store();
  if (verdict.what == action::hold) store::stop_procs(store, tasks, verdict.reason);
  if (verdict.what == action::vacate) store::stop_procs(store, tasks, std::nullopt);
  if (verdict.what == action::remove) store::cancel_for(store, store::cause::removed, {tasks});
  if (verdict.what != action::release) return;
  if (verdict.memory && verdict.memory != cluster.rows().at(tasks.job).needs.memory) {
    store::changes more;
    more.memory = verdict.memory;
    store::edit(store, {tasks}, more);
  }
  store::control(store, store::action::release, {tasks});
}

// Returns whether it changed anything.
bool apply_policies(queued_cluster& cluster, const proc_record& some) {
  const auto& row = cluster.rows().at(some.tasks.job);
  if (has_ended(some) || !may_have(row, key::has_periodic_policy)) return false;
  const double now = wall_clock();
  bool has_acted = false;
  auto run = some.tasks;
  periodic_verdict last;
  for (auto at = some.tasks.lo; at <= some.tasks.hi; ++at) {
    const auto verdict = at == some.tasks.hi
                             ? periodic_verdict()
                             : judge_periodically(ad_of(cluster.settings_at(row.id, at)), some,
                                                  row.submitted_at, now);
    if (verdict == last) continue;
    run.hi = at;
    carry_out(cluster, run, last);
    has_acted |= last.what != action::none;
    run.lo = at;
    last = verdict;
  }
  return has_acted;
}

std::vector<store::task_range> unended_rows(const queued_cluster& cluster,
                                            const std::vector<proc_record>& procs) {
  constexpr std::size_t most = 64;
  std::vector<store::task_range> rows;
  for (const auto& some : procs) {
    if (!has_ended(some) && rows.size() < most &&
        (rows.empty() || rows.back().job != some.tasks.job))
      rows.push_back({some.tasks.job, 0, cluster.rows().at(some.tasks.job).extent()});
  }
  return rows;
}

// A gang in the parallel universe ends as its rank 0 does.
void follow_first(queued_cluster& cluster, std::vector<proc_record>& procs, cluster_state& state) {
  const auto& first = cluster.rows().begin()->second;
  if (first.gang_size == 0 || !may_have(first, key::follows_first)) return;
  if (!procs.empty() && procs[0].tasks.job == first.id && procs[0].tasks.lo == 0) {
    if (!has_ended(procs[0])) state.awaited = {{first.id, 0, 1}};
    return;
  }
  const auto ended =
      store::read_tasks(cluster.store(), {first.id, 0, 1}, 1, store::task_filter::all).at(0);
  const double since = wall_clock() - ended.started_at.value_or(0) - ended.wall.value_or(0);
  if (!state.awaited.empty() && since < gang_grace) {
    state.seconds = std::min(gang_grace - since, gang_grace);
  } else if (!state.awaited.empty()) {
    store::cancel_for(cluster.store(), store::cause::removed, state.awaited);
    state.awaited.clear();
  }
  procs.clear();
}

// Often while the job is young, and then as often as HTCondor's PERIODIC_EXPR_INTERVAL.
std::optional<double> pause_for(const queued_cluster& cluster) {
  const bool has_several = cluster.size() > 1;
  for (const auto& [id, row] : cluster.rows()) {
    if (may_have(row, key::has_periodic_policy) ||
        (may_have(row, key::transfer) && (has_several || may_have(row, key::has_exit_policy))))
      return std::clamp((wall_clock() - row.submitted_at) / 10, 1.0, 60.0);
  }
  return std::nullopt;
}

}  // namespace

queued_cluster::queued_cluster(store::client& store, store::job_id leader)
    : store_(store), leader_(leader) {
  for (auto& row : store::find_jobs(store, {{}, leader, {}, {}})) {
    if (!row.condor.empty()) rows_.emplace(row.id, std::move(row));
  }
}

std::int64_t queued_cluster::size() const {
  std::int64_t tasks = 0;
  for (const auto& [id, row] : rows_) tasks += row.size();
  return tasks;
}

settings queued_cluster::settings_at(store::job_id row, store::position at) {
  constexpr store::position page = 1024;
  const auto& record = rows_.at(row);
  if (row != cached_.job || at < cached_.lo || at >= cached_.hi) {
    cached_ = {row, at / page * page, std::min((at / page + 1) * page, record.extent())};
    cells_ = store::read_parameters(store_, record, {cached_.lo, cached_.hi});
  }
  return settings_of(record, at, cells_);
}

cluster_state mind(queued_cluster& tasks, bool fail_together) {
  auto& store = tasks.store();
  // Before the files are brought, so that those of all that have ended are among them.
  auto procs = store::read_procs(store, tasks.leader());
  auto arrived = bring_home(tasks);
  if (arrived.runs_again) return mind(tasks, fail_together);
  bool has_changed = false;
  for (const auto& some : procs) has_changed |= apply_policies(tasks, some);
  if (has_changed) {
    procs = store::read_procs(store, tasks.leader());
    if (unended_rows(tasks, procs).empty()) return mind(tasks, fail_together);
  }

  cluster_state state{
      unended_rows(tasks, procs), pause_for(tasks), {}, std::move(arrived.problems)};
  follow_first(tasks, procs, state);
  std::ranges::copy_if(procs, std::back_inserter(state.unsuccessful), has_ended);
  std::ranges::stable_sort(state.unsuccessful, {}, [](const proc_record& some) {
    return std::pair(some.state != "failed", some.attempt);
  });
  if (fail_together && !state.unsuccessful.empty() && !state.awaited.empty())
    store::cancel_for(store, store::cause::max_fails, state.awaited);
  return state;
}

}  // namespace faust::condor
