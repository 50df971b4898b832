#include <fmt/core.h>

#include <algorithm>
#include <faust/resmon.hpp>

#include "cli/commands/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/reasons.hpp"
#include "cli/terminal.hpp"
#include "cli/wording.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::cli {
namespace {

using formats::format_size;
using formats::printable;

std::string two_places(double value) { return fmt::format("{:.2f}", value); }
double seconds_of(const resource_state& sample) {
  return std::chrono::duration<double>(sample.time.time_since_epoch()).count();
}

json host_json(const resource_state& host) {
  json directories = json::array();
  for (const auto& d : host.directories) {
    directories.push_back({{"name", d.name},
                           {"path", d.path},
                           {"space_total", or_null(d.space_total)},
                           {"space_used", or_null(d.space_used)},
                           {"quota_total", or_null(d.quota_total)},
                           {"quota_used", or_null(d.quota_used)},
                           {"shared_with", d.shared_with}});
  }
  json queues = json::array();
  for (const auto& q : host.queues) {
    queues.push_back({{"name", q.name},
                      {"pool", unless_empty(q.pool)},
                      {"nodes_total", or_null(q.nodes_total)},
                      {"nodes_busy", or_null(q.nodes_busy)},
                      {"nodes_down", or_null(q.nodes_down)},
                      {"nodes_queued", or_null(q.nodes_queued)},
                      {"wait_s", or_null(q.wait)}});
  }
  return {{"name", host.name},
          {"state", host.state},
          {"cores", host.cores},
          {"free_cores", host.free_cores},
          {"running", host.running},
          {"memory", host.memory},
          {"memory_available", or_null(host.memory_available)},
          {"gpus", host.gpus},
          {"load", or_null(host.load)},
          {"speed", or_null(host.speed)},
          {"network_received_rate", or_null(host.network_received_rate)},
          {"network_sent_rate", or_null(host.network_sent_rate)},
          {"site", unless_empty(host.site)},
          {"problem", unless_empty(host.problem)},
          {"at", universal_time(seconds_of(host))},
          {"directories", directories},
          {"queues", queues},
          {"pool", unless_empty(host.pool)},
          {"time_left_s", or_null(host.time_left)},
          {"attributes", host.attributes}};
}

void print_directories(const std::vector<resource_state>& hosts) {
  std::vector<std::vector<std::string>> rows{
      {"HOST", "DIRECTORY", "USED", "SIZE", "QUOTA USED", "QUOTA", "SHARED WITH", "PATH"}};
  for (const auto& host : hosts) {
    for (const auto& d : host.directories) {
      rows.push_back(
          {host.name, printable(d.name), or_dash(d.space_used, format_size),
           or_dash(d.space_total, format_size), or_dash(d.quota_used, format_size),
           or_dash(d.quota_total, format_size),
           d.shared_with.empty() ? "-" : printable(formats::joined(d.shared_with, ","), 40),
           printable(d.path)});
    }
  }
  print_table(rows);
}

void print_hosts(const std::vector<resource_state>& hosts, bool is_history) {
  std::vector<std::vector<std::string>> rows{{is_history ? "TIME" : "NAME", "STATE", "CORES",
                                              "TASKS", "LOAD", "MEMORY", "FREE", "GPUS", "SPEED",
                                              "NET IN", "NET OUT", "SITE"}};
  for (const auto& host : hosts) {
    rows.push_back({is_history ? local_time(seconds_of(host)) : host.name, host.state,
                    std::to_string(host.cores), std::to_string(host.running),
                    or_dash(host.load, two_places), format_size(host.memory),
                    or_dash(host.memory_available, format_size), std::to_string(host.gpus),
                    or_dash(host.speed, two_places),
                    or_dash(host.network_received_rate, formats::format_rate),
                    or_dash(host.network_sent_rate, formats::format_rate), host.site});
  }
  print_table(rows);
  for (const auto& host : hosts) {
    if (!host.problem.empty())
      print_line(fmt::format("{}: {}", host.name, printable(host.problem)));
  }
}

exit_code list_links(const resmon& monitor, const invocation& line) {
  json all = json::array();
  std::vector<std::vector<std::string>> rows{
      {"FROM", "TO", "BANDWIDTH", "LATENCY", "ROUTE", "KNOWN BY"}};
  for (const auto& [from, to, origin, route, bandwidth, latency] : monitor.links()) {
    const auto& names = line.operands;
    if (!names.empty() && std::ranges::count(names, from) + std::ranges::count(names, to) == 0)
      continue;
    all.push_back({{"from", from},
                   {"to", to},
                   {"bandwidth", or_null(bandwidth)},
                   {"latency_s", or_null(latency)},
                   {"route", unless_empty(route)},
                   {"origin", origin}});
    rows.push_back(
        {from, to, or_dash(bandwidth, formats::format_rate),
         or_dash(latency, [](double seconds) { return two_places(seconds * 1000) + "ms"; }),
         route.empty() ? "-" : route, origin});
  }
  line.has("--json") ? print_json(all) : print_table(rows);
  return exit_code::success;
}

std::vector<resource_state> chosen_hosts(store::client& store, const resmon& monitor,
                                         const invocation& line) {
  std::vector<resource_state> hosts;
  if (line.has("--history")) {
    if (line.operands.size() != 1) throw invalid_input("--history takes one host's name");
    return monitor.history(line.operands[0]);
  }
  for (const auto& name : line.operands) hosts.push_back(monitor.get(name));
  if (hosts.empty()) hosts = monitor.list();
  const auto dead = dead_local_host(store);
  for (auto& host : hosts) host.state = host.name == dead ? "down" : host.state;
  // The agent that a machine has for its own errands is no host to its user.
  const auto only_serves = [](const resource_state& host) {
    return host.cores == 0 && host.memory > 0 && !host.attributes.contains("url");
  };
  if (line.operands.empty() && !line.has("--all") && !std::ranges::all_of(hosts, only_serves))
    std::erase_if(hosts, only_serves);
  return hosts;
}

exit_code list(const invocation& line) {
  const auto store = std::make_shared<store::client>(store::location::from_environment());
  const auto monitor = detail::resmon_of(store);
  if (line.has("--links")) return list_links(monitor, line);
  const auto hosts = chosen_hosts(*store, monitor, line);
  if (line.has("--json")) {
    json all = json::array();
    for (const auto& host : hosts) all.push_back(host_json(host));
    print_json(all);
  } else if (line.has("--directories")) {
    print_directories(hosts);
  } else {
    print_hosts(hosts, line.has("--history"));
  }
  return exit_code::success;
}

}  // namespace

command host_ls_command() {
  return {"host ls",
          "List the hosts, and what they measure",
          "[OPTIONS] [NAME...]",
          command::operand_kind::words,
          {{"--directories", "", "Their file systems: space, quota, and who shares them"},
           {"--links", "", "Bandwidth and latency between them"},
           {"--history", "", "One host's earlier states"},
           {"-a,--all", "", "Also the agents that run no tasks"},
           json_option},
          "  faust host ls\n  faust host ls --links\n  faust host ls node1 --history --json",
          list};
}

}  // namespace faust::cli
