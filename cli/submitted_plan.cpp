#include "cli/submitted_plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/target.hpp"
#include "framework/formats/text.hpp"
#include "framework/planning/replan.hpp"
#include "framework/planning/situation.hpp"

namespace faust::cli {
namespace {

std::string id_of(const store::task_range& tasks, const store::workload::job& job) {
  const auto index = [&](store::position at) { return job.first_index + at * job.index_step; };
  if (!job.is_array) return std::to_string(job.leader);
  return fmt::format("{}.{}{}", job.leader, index(tasks.lo),
                     tasks.hi - tasks.lo > 1 ? fmt::format("-{}", index(tasks.hi - 1)) : "");
}

}  // namespace

plan_report plan_of_jobs(const invocation& line) {
  for (const auto* name : {"--hosts", "--contention", "--method", "--effort", "--seed"}) {
    if (line.has(name)) {
      throw invalid_input(fmt::format(
          "{} is for a workflow file, and {}", name,
          line.operands.empty() ? "none is named"
                                : "there is no file " + formats::in_quotes(line.operands[0])));
    }
  }
  target chosen(line, target::fallback::unfinished_jobs);
  std::multimap<store::job_id, store::run> selected;
  for (const auto& some : chosen.tasks) selected.emplace(some.row->id, some.tasks);
  const planning::fleet hosts(chosen.store, planning::fleet::scope::with_prospects);
  const auto work = store::read_workload(chosen.store, store::workload_scope::all);
  auto now = planning::situation_of(work, hosts, planning::held_tasks::are_released);

  plan_report report;
  report.made = scheduler::make_plan(now.asked, planning::effort_for(now.asked));
  std::int64_t unknown = 0;
  std::int64_t unplaced = 0;
  std::int64_t in_ranges = 0;
  for (const auto& unit : now.units) {
    const auto& tasks = unit.tasks;
    const auto& job = work.jobs.at(tasks.job);
    const auto [first, last] = selected.equal_range(tasks.job);
    const bool shows = std::any_of(first, last, [&](const auto& run) {
      return run.second.lo < tasks.hi && tasks.lo < run.second.hi;
    });
    if (shows && tasks.hi - tasks.lo > 1) in_ranges += tasks.hi - tasks.lo;
    if (shows && !job.work) unknown += tasks.hi - tasks.lo;
    if (shows && report.made.slots[report.ids.size()].host == scheduler::none)
      unplaced += tasks.hi - tasks.lo;
    report.ids.push_back(id_of(tasks, job));
    report.kinds.push_back(job.name);
    report.shown.push_back(shows);
  }
  report.asked = std::move(now.asked);
  report.ids.resize(report.asked.tasks.size());
  report.kinds.resize(report.ids.size());
  report.shown.resize(report.ids.size());
  if (std::ranges::count(report.shown, true) == 0)
    report.notes.emplace_back("no such task is left to run");
  if (in_ranges > 0)
    report.notes.push_back(fmt::format(
        "{} tasks are planned in ranges, each of which counts as one below", in_ranges));
  if (unknown > 0)
    report.notes.push_back(fmt::format("the time of {} is a guess; say it with --estimate",
                                       formats::counted(unknown, "task")));
  if (unplaced > 0)
    report.notes.push_back(fmt::format("there is no host for {}; `faust why` says why",
                                       formats::counted(unplaced, "task")));
  return report;
}

}  // namespace faust::cli
