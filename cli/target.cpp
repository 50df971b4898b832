#include "cli/target.hpp"

#include "framework/deploy/local_agent.hpp"
#include "framework/formats/text.hpp"
#include "framework/job/attributes.hpp"
#include "framework/job/progress.hpp"

namespace faust::cli {
namespace {

store::location checked_location(const invocation& line, target::fallback otherwise) {
  if (const auto application = line.value("--app"))
    job::check_name("an application's name", *application);
  if (line.operands.empty() && !line.has("--app") && !line.has("--all") &&
      otherwise == target::fallback::nothing) {
    throw invalid_input(
        "say which jobs: an id such as 12 or 12.5-9, a name, `last`, --app NAME or --all");
  }
  return store::location::from_environment();
}

}  // namespace

target::target(const invocation& line, fallback otherwise)
    : store(checked_location(line, otherwise)) {
  const auto application = line.value("--app");
  const bool everything = application || line.has("--all");
  if (!line.operands.empty() || (!everything && otherwise == fallback::last_job)) {
    tasks = job::select(store, application,
                        line.operands.empty() ? std::vector<std::string>{"last"} : line.operands);
    return;
  }
  tasks = job::select_whole(store::find_jobs(store, {application, {}, {}, {}}));
  if (application && tasks.empty()) {
    throw not_found("the application " + formats::in_quotes(*application) +
                    " has no jobs; `faust ls` lists those of all");
  }
  if (!everything) keep_jobs(false);
}

void target::keep_jobs(bool ended) {
  const auto jobs = job::by_job(tasks);
  const auto counts = job::count_each(store, jobs);
  tasks.clear();
  for (std::size_t n = 0; n < jobs.size(); ++n) {
    if (job::has_ended(job::summary_of(counts[n])) == ended)
      tasks.insert(tasks.end(), jobs[n].begin(), jobs[n].end());
  }
}

void target::start_agent() const { deploy::local_agent(store.where()).ensure_running(); }

void for_each_task(store::client& store, const job::selection& tasks, store::task_filter filter,
                   const task_visitor& visit) {
  constexpr int page = 4096;
  for (const auto& some : tasks) {
    if (some.row->is_overseer()) continue;
    for (auto rest = some.range(); rest.lo < rest.hi;) {
      auto records = store::read_tasks(store, rest, page, filter);
      // A step that waits for its own jobs is as they are.
      if (some.row->is_step() && !records.empty() && records[0].state == "pending")
        records[0].state = job::to_string(job::summary_of(job::count(store, {some})));
      store::parameter_table parameters;
      store::position parameters_end = 0;
      for (const auto& task : records) {
        if (task.at >= parameters_end) {
          parameters_end = std::min(task.at + page, records.back().at + 1);
          parameters = store::read_parameters(store, *some.row, {task.at, parameters_end});
        }
        visit(*some.row, task, parameters.row_at(task.at));
      }
      rest.lo = records.size() < page ? rest.hi : records.back().at + 1;
    }
  }
}

}  // namespace faust::cli
