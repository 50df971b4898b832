#include <fmt/core.h>

#include <algorithm>
#include <faust/error.hpp>
#include <tuple>

#include "framework/formats/text.hpp"
#include "framework/scheduler/platform.hpp"
#include "framework/workflow/limits.hpp"
#include "framework/workflow/workflow.hpp"

namespace faust::workflow {
namespace {

constexpr int assumed_cores = 1;

scheduler::host_facts facts_of(const hostfiles::host& host) {
  scheduler::host_facts facts;
  facts.machine = {host.name,
                   {host.cores.value_or(assumed_cores), host.memory.value_or(0), 0},
                   host.speed.value_or(1)};
  facts.site = host.site;
  for (const auto& folder : host.directories) {
    if (!folder.shared.empty()) facts.file_systems.push_back(folder.shared);
  }
  return facts;
}

// The planner takes a parent's edges of one size for the same files, which share a transfer. Where
// they are other files, a byte more tells them apart.
void tell_payloads_apart(const workflow& flow, std::vector<scheduler::edge>& edges) {
  const auto payload = [&](std::size_t n) {
    return std::tie(flow.edges[n].parent, flow.edges[n].bytes, flow.edges[n].files);
  };
  std::vector<std::size_t> order;
  for (std::size_t n = 0; n < edges.size(); ++n) {
    if (edges[n].bytes > 0) order.push_back(n);
  }
  std::ranges::sort(order, {}, payload);
  for (std::size_t n = 1; n < order.size(); ++n) {
    const auto& before = edges[order[n - 1]];
    auto& next = edges[order[n]];
    const int step = payload(order[n]) == payload(order[n - 1]) ? 0 : 1;
    if (next.parent == before.parent) next.bytes = std::max(next.bytes, before.bytes + step);
  }
}

}  // namespace

scheduler::platform platform_of(const hostfiles::host_file& content) {
  if (content.hosts.size() > most_hosts) {
    throw invalid_input(fmt::format("{} hosts are more than the limit of {} for a plan; list fewer",
                                    content.hosts.size(), most_hosts));
  }
  std::vector<scheduler::host_facts> hosts;
  std::ranges::transform(content.hosts, std::back_inserter(hosts), facts_of);
  std::vector<scheduler::known_link> links;
  links.reserve(content.links.size());
  for (const auto& each : content.links)
    links.push_back({each.from, each.to, each.bandwidth.value_or(0), each.latency.value_or(-1)});
  return scheduler::platform_of(hosts, links);
}

std::vector<std::string> assumptions_about(const hostfiles::host_file& content) {
  const auto lacks_cores = [](const hostfiles::host& host) { return !host.cores; };
  const auto first = std::ranges::find_if(content.hosts, lacks_cores);
  if (first == content.hosts.end()) return {};
  const auto place = content.places.find(first->name);
  const auto others = std::ranges::count_if(content.hosts, lacks_cores) - 1;
  return {fmt::format(
      "{}no cores are stated for {}{}, so {} is taken; `faust host probe` measures them",
      place == content.places.end() ? "" : place->second + ": ", formats::in_quotes(first->name),
      others > 0 ? " and " + formats::counted(others, "other host") : "", assumed_cores)};
}

scheduler::problem problem_of(const workflow& flow, scheduler::platform machines) {
  const bool memory_counts =
      std::ranges::any_of(machines.hosts, [](const auto& host) { return host.has.memory > 0; });
  for (auto& host : machines.hosts) {
    if (host.has.memory == 0) host.has.memory = ample_memory;
  }
  scheduler::problem asked;
  asked.machines = std::move(machines);
  asked.tasks.reserve(flow.tasks.size());
  for (const auto& each : flow.tasks)
    asked.tasks.push_back(
        {.work = each.runtime, .needs = {each.cores, memory_counts ? each.memory : 0, 0}});
  asked.edges.reserve(flow.edges.size());
  for (const auto& each : flow.edges) asked.edges.push_back({each.parent, each.child, each.bytes});
  if (asked.machines.contended) tell_payloads_apart(flow, asked.edges);
  return asked;
}

std::int64_t bytes_moved(const workflow& flow, const scheduler::platform& machines,
                         const std::vector<int>& hosts) {
  std::vector<std::tuple<int, int, int>> trips;
  for (const auto& each : flow.edges) {
    const int from = hosts[each.parent];
    const int to = hosts[each.child];
    if (from == scheduler::none || to == scheduler::none) continue;
    if (machines.between(from, to).bandwidth == scheduler::forever) continue;
    for (const int number : each.files) trips.emplace_back(number, each.parent, to);
  }
  std::ranges::sort(trips);
  trips.erase(std::unique(trips.begin(), trips.end()), trips.end());
  std::int64_t total = 0;
  for (const auto& [number, parent, to] : trips)
    total += std::min(flow.files[number].size, INT64_MAX - total);
  return total;
}

}  // namespace faust::workflow
