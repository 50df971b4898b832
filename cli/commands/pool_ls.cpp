#include <fmt/core.h>

#include <cmath>

#include "cli/commands/commands.hpp"
#include "cli/deploying.hpp"
#include "cli/json_output.hpp"
#include "cli/terminal.hpp"
#include "cli/wording.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::cli {
namespace {

using formats::format_duration;
using store::allocation_record;
using store::allocation_state;
using store::pool_record;

std::string state_of(const allocation_record& one) {
  return one.state == allocation_state::ended && !one.problem.empty() ? "failed"
                                                                      : store::name_of(one.state);
}

std::optional<double> time_left(const allocation_record& one) {
  return one.state == allocation_state::running ? one.left : std::nullopt;
}

json allocation_json(const allocation_record& one) {
  return {{"id", one.id},
          {"state", state_of(one)},
          {"batch_id", unless_empty(one.batch_id)},
          {"nodes", one.nodes},
          {"walltime_s", one.walltime},
          {"running_s", or_null(one.running_for)},
          {"time_left_s", or_null(time_left(one))},
          {"by_hand", one.by_hand},
          {"job", one.only_job == 0 ? json() : json(one.only_job)},
          {"hosts", one.hosts},
          {"reason", unless_empty(one.reason)},
          {"message", unless_empty(one.problem)}};
}

json pool_json(const pool_record& pool, const std::vector<allocation_record>& allocations) {
  json queue;
  if (const auto& counts = pool.census) {
    queue = {{"nodes_total", counts->total}, {"nodes_busy", counts->busy},
             {"nodes_down", counts->down},   {"nodes_queued", counts->queued},
             {"age_s", counts->age},         {"time_limit_s", or_null(counts->time_limit)}};
  }
  json listed = json::array();
  for (const auto& one : allocations) listed.push_back(allocation_json(one));
  return {{"name", pool.name},
          {"state", pool.state},
          {"problem", unless_empty(pool.trouble())},
          {"system", pool.system},
          {"host", pool.host},
          {"partition", unless_empty(pool.partition)},
          {"arguments", pool.arguments},
          {"walltime_s", pool.walltime},
          {"idle_s", pool.idle},
          {"max_nodes", or_null(pool.max_nodes)},
          {"own_running", pool.nodes_in(allocation_state::running)},
          {"own_queued", pool.nodes_queued()},
          {"node_hours", pool.used / 3600},
          {"budget_node_hours", pool.budget ? json(*pool.budget / 3600) : json()},
          {"wait_s", or_null(pool.wait)},
          {"queue", queue},
          {"allocations", listed}};
}

void print_pools(const std::vector<pool_record>& pools) {
  std::vector<std::vector<std::string>> rows{{"NAME", "STATE", "SYSTEM", "VIA", "WALLTIME",
                                              "RUNNING", "QUEUED", "MAX", "NODE HOURS", "WAIT",
                                              "CLUSTER'S NODES"}};
  for (const auto& pool : pools) {
    rows.push_back(
        {pool.name, pool.state, pool.system, pool.host, format_duration(pool.walltime),
         std::to_string(pool.nodes_in(allocation_state::running)),
         std::to_string(pool.nodes_queued()),
         or_dash(pool.max_nodes, [](int nodes) { return std::to_string(nodes); }),
         fmt::format("{:.2f}{}", pool.used / 3600,
                     pool.budget ? fmt::format(" of {:g}", *pool.budget / 3600) : ""),
         or_dash(pool.wait, format_duration), or_dash(pool.census, [](const auto& counts) {
           return fmt::format("{}: {} busy, {} down, {} queued ({} ago)", counts.total, counts.busy,
                              counts.down, counts.queued, format_duration(std::ceil(counts.age)));
         })});
  }
  print_table(rows);
  for (const auto& pool : pools) {
    if (pool.trouble().empty()) continue;
    print_line(fmt::format("{}: {}{}", pool.name, formats::printable(pool.trouble()),
                           pool.state == "paused"
                               ? fmt::format(". Mend that, then `faust pool resume {}`", pool.name)
                               : ""));
  }
}

void print_allocations(const std::vector<allocation_record>& allocations) {
  std::vector<std::vector<std::string>> rows{
      {"POOL", "JOB", "STATE", "NODES", "RAN", "LEFT", "NOTE"}};
  for (const auto& one : allocations) {
    const auto note = !one.problem.empty()                    ? one.problem
                      : one.state == allocation_state::queued ? one.reason
                                                              : formats::joined(one.hosts, ",");
    rows.push_back({one.pool, one.batch_id.empty() ? "-" : formats::printable(one.batch_id),
                    state_of(one), std::to_string(one.nodes),
                    or_dash(one.running_for, format_duration),
                    or_dash(time_left(one), format_duration), formats::printable(note, 200)});
  }
  print("\n");
  print_table(rows);
}

exit_code list(const invocation& line) {
  store::client store(store::location::from_environment());
  const auto pools = chosen_pools(store, line.operands);
  json all = json::array();
  std::vector<allocation_record> allocations;
  for (const auto& pool : pools) {
    const auto own =
        line.has("--all") ? store::read_allocations(store, pool.name) : pool.allocations;
    all.push_back(pool_json(pool, own));
    allocations.insert(allocations.end(), own.begin(), own.end());
  }
  if (line.has("--json")) {
    print_json(all);
    return exit_code::success;
  }
  print_pools(pools);
  if (!allocations.empty()) print_allocations(allocations);
  return exit_code::success;
}

}  // namespace

command pool_ls_command() {
  return {"pool ls",
          "List the pools, their queues and their allocations",
          "[OPTIONS] [NAME...]",
          command::operand_kind::words,
          {{"-a,--all", "", "Also the latest allocations that have ended"}, json_option},
          "  faust pool ls\n  faust pool ls slurm --all --json",
          list};
}

}  // namespace faust::cli
