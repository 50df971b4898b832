#include "framework/planning/demands.hpp"

#include <algorithm>
#include <cmath>

#include "framework/planning/matching.hpp"
#include "framework/planning/prospects.hpp"

namespace faust::planning {
namespace {

using store::host_record;
using store::pool_record;
using store::waiting_tasks;

// Nodes with GPUs are dear, so they are left to the tasks that need them.
bool has_cheaper_pool(const waiting_tasks& waiting, const std::vector<pool_record>& pools,
                      const std::vector<host_record>& hosts) {
  return waiting.asks.needs.gpus == 0 && std::ranges::any_of(pools, [&](const pool_record& other) {
           const auto node = node_of(other, hosts);
           const double affords = other.budget.value_or(scheduler::forever) - other.spent;
           return is_open(other) && node.capacity.gpus == 0 &&
                  std::floor(affords / 60) * 60 - other.margin() > waiting.least_time + 1 &&
                  would_do(node, waiting.asks, waiting.least_time);
         });
}

std::int64_t slots_outside(const pool_record& pool, const fleet& up, const waiting_tasks& waiting) {
  std::int64_t slots = 0;
  for (const int place : up.hosts_for(waiting.asks).hosts) {
    const auto& host = up.hosts()[place];
    if (host.pool != pool.name && host.time_left.value_or(scheduler::forever) > waiting.least_time)
      slots += scheduler::slots_for(capacity_of(waiting.asks.needs), capacity_of(host.capacity));
  }
  return slots;
}

// A gang of unlike members is taken to be of its widest.
void add(pool_demands& found, const scheduler::demand& one, const waiting_tasks& source) {
  const auto mates = std::ranges::find(found.sources, source.job, &waiting_tasks::job);
  if (!one.is_gang || mates == found.sources.end()) {
    found.demands.push_back(one);
    found.sources.push_back(&source);
    return;
  }
  auto& gang = found.demands[static_cast<std::size_t>(mates - found.sources.begin())];
  if (one.slots < gang.slots) *mates = &source;
  gang.slots = std::min(gang.slots, one.slots);
  gang.least_time = std::max(gang.least_time, one.least_time);
}

}  // namespace

bool would_do(const host_record& node, const store::task_class& asks, double least_time) {
  return node.is_among(asks.hosts) && asks.needs.resources.empty() &&
         capacity_of(asks.needs).fits_in(capacity_of(node.capacity)) &&
         node.time_left.value_or(scheduler::forever) > least_time &&
         match_of(job_ad(asks), machine_ad(node)).allowed;
}

pool_demands demands_on(const pool_record& pool, const std::vector<pool_record>& pools,
                        const std::vector<host_record>& hosts,
                        const std::vector<waiting_tasks>& backlog) {
  const auto node = node_of(pool, hosts);
  const auto batch_node = batch_node_of(pool, hosts);
  const fleet up(hosts, {});
  pool_demands found{
      {pool.walltime, pool.walltime - *node.time_left, pool.max_nodes, pool.nodes_per_allocation,
       pool.budget.value_or(scheduler::forever) - pool.spent, pool.wait.value_or(0)},
      {},
      {}};
  for (const auto& waiting : backlog) {
    const bool is_own = waiting.asks.is_for_batch_jobs();
    if (!would_do(is_own ? batch_node : node, waiting.asks, waiting.least_time) ||
        (!is_own && node.capacity.gpus > 0 && has_cheaper_pool(waiting, pools, hosts)))
      continue;
    scheduler::demand one{scheduler::slots_for(capacity_of(waiting.asks.needs),
                                               capacity_of((is_own ? batch_node : node).capacity)),
                          waiting.gang_size > 0 ? waiting.gang_size : waiting.tasks,
                          waiting.seconds,
                          waiting.least_time,
                          waiting.gang_size > 0,
                          is_own ? waiting.job : 0,
                          batch_walltime(pool, waiting.time_limit, waiting.least_time),
                          is_own ? 0 : slots_outside(pool, up, waiting)};
    one.lost = found.terms.lost - pool.margin() + store::margin_of(one.walltime);
    add(found, one, waiting);
  }
  return found;
}

}  // namespace faust::planning
