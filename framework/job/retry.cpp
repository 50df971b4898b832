#include "framework/job/retry.hpp"

#include "advert/control.hpp"
#include "advert/copies.hpp"
#include "advert/files.hpp"
#include "advert/reader.hpp"
#include "framework/deploy/local_agent.hpp"
#include "framework/job/inputs.hpp"
#include "framework/job/progress.hpp"

namespace faust::job {
namespace {

void refresh_inputs(store::client& store, const store::job_record& row,
                    const std::vector<store::host_record>& hosts) {
  store::new_job job{row, {}, {}};
  list_inputs(job, [&] { return store::read_parameters(store, row, {0, row.extent()}); });
  // What has been removed since stays as it was.
  if (!job.absent_input.empty() || (!job.common_inputs && job.own_inputs.empty())) return;
  const auto deposits = plan_travel({&job}, hosts, !store.where().external);
  std::vector<const store::listing*> listings;
  if (job.common_inputs) listings.push_back(job.common_inputs.get());
  for (const auto& [at, files] : job.own_inputs) listings.push_back(&files);
  store::intern_listings(store, listings, deploy::local_agent(store.where()).host());
  store::deposit(store, deposits);
  store::replace_inputs(store, job);
}

}  // namespace

std::int64_t retry(store::client& store, const selection& tasks,
                   const std::vector<store::cause>& causes) {
  std::vector<selection> rows;
  for (const auto& some : tasks) {
    if (rows.empty() || rows.back()[0].row->id != some.row->id) rows.emplace_back();
    rows.back().push_back(some);
  }
  std::erase_if(rows, [](const selection& one) {
    const auto& row = *one[0].row;
    return row.machine != store::machine_name() ||
           (row.input_listing == 0 && row.inputs.empty() && !row.more_inputs);
  });
  const auto hosts = rows.empty() ? std::vector<store::host_record>() : store::read_hosts(store);
  const auto states = count_each(store, rows);
  for (std::size_t n = 0; n < rows.size(); ++n) {
    if (!causes.empty() || states[n].contains(state::failed) || states[n].contains(state::canceled))
      refresh_inputs(store, *rows[n][0].row, hosts);
  }
  return store::retry(store, ranges_of(tasks), causes);
}

}  // namespace faust::job
