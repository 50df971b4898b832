#include "cli/pool_reasons.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"
#include "framework/planning/demands.hpp"

namespace faust::cli {
namespace {

using formats::counted;
using store::allocation_state;
using store::pool_record;

std::string doings_of(const pool_record& pool) {
  const int running = pool.nodes_in(allocation_state::running);
  const auto first = std::ranges::find(pool.allocations, allocation_state::queued,
                                       &store::allocation_record::state);
  const auto usual_wait =
      pool.wait ? ", and its wait is about " + formats::format_duration(*pool.wait) : "";
  if (pool.nodes_queued() > 0) {
    const bool has_reason = first != pool.allocations.end() && !first->reason.empty();
    return fmt::format("pool {} has {} queued{}{}", pool.name, counted(pool.nodes_queued(), "node"),
                       has_reason ? " (" + formats::printable(first->reason) + ")" : "",
                       usual_wait);
  }
  if (!pool.trouble().empty())
    return fmt::format("pool {} tries again after this: {}", pool.name,
                       formats::printable(pool.trouble()));
  if (pool.max_nodes && running >= *pool.max_nodes)
    return fmt::format("pool {} has all of its {}", pool.name, counted(running, "node"));
  return fmt::format("pool {} asks for nodes as they are needed{}", pool.name, usual_wait);
}

// Empty if nothing keeps it from asking for that many nodes, with that much time.
std::string halt_of(const pool_record& pool, bool is_own, double least_node_seconds) {
  const auto& name = pool.name;
  if (pool.state == "paused")
    return fmt::format("pool {0} has paused: {1}. Mend that, then `faust pool resume {0}`", name,
                       formats::printable(pool.trouble()));
  if (pool.state == "failed")
    return fmt::format("pool {} cannot be used: {}", name, formats::printable(pool.trouble()));
  if (pool.state == "unreachable")
    return fmt::format("pool {} needs {}, which is not up; `faust host ls` says why", name,
                       pool.host);
  if (pool.nodes_queued() + pool.nodes_in(allocation_state::wanted) > 0) return "";
  if (pool.state == "spent" ||
      (pool.budget && pool.allocations.empty() && *pool.budget - pool.spent < least_node_seconds))
    return fmt::format(
        "pool {} has used {:.2f} of its {:g} node hours; add it again with a larger --budget", name,
        pool.used / 3600, *pool.budget / 3600);
  if (!pool.max_nodes && !is_own)
    return fmt::format(
        "pool {} asks for no nodes by itself; add it again with --max-nodes, or reserve some with "
        "--nodes",
        name);
  return "";
}

}  // namespace

pool_outlook outlook_for(store::client& store, const store::job_record& row,
                         const store::condition& tasks,
                         const std::vector<store::host_record>& hosts) {
  pool_outlook found;
  if (std::ranges::all_of(hosts, [](const auto& host) { return host.pools.empty(); })) return found;
  const bool is_own = tasks.asks.is_for_batch_jobs();
  for (const auto& pool : store::read_pools(store)) {
    auto node = is_own ? planning::batch_node_of(pool, hosts) : planning::node_of(pool, hosts);
    if (pool.state == "removing" || !node.is_among(tasks.asks.hosts)) continue;
    if (!planning::would_do(node, tasks.asks, tasks.least_time)) {
      node.name = "pool " + pool.name;
      found.unfit_nodes.push_back(std::move(node));
      continue;
    }
    const auto slots = scheduler::slots_for(planning::capacity_of(tasks.asks.needs),
                                            planning::capacity_of(node.capacity));
    const auto nodes = (std::max(row.gang_size, 1) + slots - 1) / slots;
    const double least_walltime =
        std::min(std::ceil((tasks.least_time + pool.margin() + 1) / 60) * 60, pool.walltime);
    if (pool.max_nodes && nodes > *pool.max_nodes) {
      found.too_few.push_back(fmt::format("it takes {} of pool {}, whose --max-nodes is {}",
                                          counted(nodes, "node"), pool.name, *pool.max_nodes));
    } else if (auto halt = halt_of(pool, is_own, static_cast<double>(nodes) * least_walltime);
               !halt.empty()) {
      found.halted.push_back(std::move(halt));
    } else {
      found.coming.push_back(doings_of(pool));
    }
  }
  return found;
}

}  // namespace faust::cli
