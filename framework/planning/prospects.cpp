#include "framework/planning/prospects.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace faust::planning {
namespace {

using store::allocation_state;
using store::host_record;
using store::pool_record;

const store::amounts plenty{10'000, std::int64_t{1} << 50U, 1024, {}};
constexpr int most_prospects = 64;
constexpr double start_of_a_node = 1;

store::amounts largest_in(const pool_record& pool) {
  auto largest = pool.census ? pool.census->largest : plenty;
  if (largest.cores == 0) largest.cores = plenty.cores;
  if (largest.memory == 0) largest.memory = plenty.memory;
  return largest;
}

// Its head lends it what it has of the cluster: the site, the folders and the attributes.
host_record like_its_head(const pool_record& pool, const std::vector<host_record>& hosts) {
  host_record node{pool.name, "up", largest_in(pool), "",       pool.name, "",
                   {},        {},   pool.host,        pool.name};
  if (const auto head = std::ranges::find(hosts, pool.host, &host_record::name);
      head != hosts.end()) {
    node.site = head->site;
    node.description = head->description;
    node.monitor = head->monitor;
  }
  if (pool.node) node.description = pool.node->facts;
  for (const char* own : {"requirements", "rank", "network", "speed"}) node.description.erase(own);
  for (const char* own : {"speed", "load"}) node.monitor.erase(own);
  node.description["remote"] = "true";
  return node;
}

}  // namespace

host_record node_of(const pool_record& pool, const std::vector<host_record>& hosts) {
  auto node = like_its_head(pool, hosts);
  auto& has = node.capacity;
  // No batch system grants GPUs unasked, and not every one counts them.
  has.gpus = pool.arguments.empty() ? 0 : has.gpus > 0 ? has.gpus : plenty.gpus;
  has = {pool.cores.value_or(has.cores),
         pool.memory.value_or(has.memory),
         pool.gpus.value_or(has.gpus),
         {}};
  if (pool.node) has = pool.node->capacity;
  node.time_left =
      pool.walltime - std::max(pool.margin(), pool.node ? pool.node->lost : 0) - start_of_a_node;
  return node;
}

host_record batch_node_of(const pool_record& pool, const std::vector<host_record>& hosts) {
  auto node = like_its_head(pool, hosts);
  node.pool = std::string(store::batch_prefix) + pool.name;
  if (node.capacity.gpus == 0 && pool.system != "slurm") node.capacity.gpus = plenty.gpus;
  if (pool.census && pool.census->time_limit) node.time_left = *pool.census->time_limit * 0.95 - 5;
  return node;
}

double batch_walltime(const pool_record& pool, std::optional<double> time_limit,
                      double least_time) {
  // Beside the task's own time: the allocation's margin, and bringing and collecting its files.
  const double own = time_limit.value_or(2 * least_time);
  double walltime = std::ceil((own + std::min(own / 19, 120.0) + 30) / 60) * 60;
  if (!time_limit) walltime = std::max(walltime, pool.walltime);
  return std::min(walltime, pool.census ? pool.census->time_limit.value_or(walltime) : walltime);
}

bool is_open(const pool_record& pool) {
  return pool.max_nodes && (pool.state == "idle" || pool.state == "active");
}

std::vector<prospect> prospects_of(const std::vector<pool_record>& pools,
                                   const std::vector<host_record>& hosts) {
  std::vector<prospect> all;
  for (const auto& pool : pools) {
    const auto node = node_of(pool, hosts);
    if (node.capacity.cores == plenty.cores) continue;
    const double wait = pool.wait.value_or(0);
    int number = 0;
    const auto add = [&](int nodes, double opens_in, double walltime) {
      for (; nodes > 0 && number < most_prospects; --nodes) {
        auto& added = all.emplace_back(prospect{node, std::max(opens_in, start_of_a_node)}).node;
        added.name = fmt::format("{}#{}", pool.name, ++number);
        *added.time_left += walltime - pool.walltime;
      }
    };
    int unasked = is_open(pool) ? *pool.max_nodes : 0;
    for (const auto& one : pool.allocations) {
      unasked -= one.nodes;
      if (one.state <= allocation_state::queued && one.only_job == 0)
        add(one.nodes, wait - one.age, one.walltime);
    }
    add(unasked, wait, pool.walltime);
  }
  return all;
}

}  // namespace faust::planning
