#include "framework/condor/sender.hpp"

#include <algorithm>

#include "advert/process.hpp"
#include "framework/condor/user_log.hpp"
#include "framework/job/inputs.hpp"
#include "framework/planning/replan.hpp"
#include "framework/scheduler/ranks.hpp"

namespace faust::condor {
namespace {

using store::submission;

void rank(draft& job) {
  std::vector<double> walltimes;
  walltimes.reserve(job.rows.size());
  for (const auto& row : job.rows) walltimes.push_back(row.walltime);
  std::vector<scheduler::precedence> order;
  for (const auto& link : job.edges) {
    if (link.parent.job < 0 && link.kind == store::edge_kind::done)
      order.push_back({submission::place_of(link.parent.job), submission::place_of(link.child)});
  }
  const auto paths = scheduler::remaining_paths(walltimes, std::move(order));
  for (std::size_t n = 0; n < paths.size(); ++n) job.rows[n].rank = paths[n];
}

}  // namespace

store::accepted_job send(store::client& store, draft& job, const outlook& known,
                         const origin& from) {
  rank(job);
  submission batch;
  for (auto& row : job.rows) batch.jobs.push_back(&row);
  batch.leaders.assign(job.rows.size(), submission::placeholder(0));
  batch.awaits_plan = job.edges.size() > 1 || std::ranges::any_of(job.rows, [](const auto& row) {
                        return row.walltime > 0;
                      });
  batch.edges = std::move(job.edges);
  batch.environment = store::current_environment();
  batch.umask = store::current_umask();
  batch.holder = from.home;
  batch.deposits = job::plan_travel(batch.jobs, known.hosts(), from.store_is_here);
  batch.caller = from.step;
  batch.categories = job.categories;
  const auto accepted = store::submitter(store, from.application).submit(batch);
  for (std::size_t n = 0; n < accepted.size(); ++n) {
    job.rows[n].id = accepted[n].id;
    job.rows[n].leader = accepted[n].leader;
  }
  if (accepted[0].existed) return accepted[0];
  for (const auto& [log, events] : job.events) append_events(log, events);
  if (batch.awaits_plan) planning::plan_if_awaited(store);
  return accepted[0];
}

}  // namespace faust::condor
