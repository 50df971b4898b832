#include "framework/planning/fleet.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "framework/data/file_names.hpp"
#include "framework/data/folder_mark.hpp"
#include "framework/planning/matching.hpp"
#include "framework/scheduler/platform.hpp"

namespace faust::planning {
namespace {

using store::host_record;

constexpr double start_of_a_task = 0.02;
constexpr double within_a_machine = 5e9;

bool works(const host_record& host) { return host.state == "up" && host.capacity.cores > 0; }

bool is_at_work(const scheduler::host& machine) {
  return machine.has.cores > 0 && machine.opens_at == 0;
}

// A node that will not be asked for again by itself is taken to be, a day later.
scheduler::host machine_of(const host_record& host, double opens_in,
                           const std::vector<store::pool_record>& pools) {
  constexpr double a_day = 86'400;
  scheduler::host machine{host.name,
                          works(host) ? capacity_of(host.capacity) : scheduler::capacity{0, 0, 0},
                          speed_of(host), opens_in};
  if (!host.time_left) return machine;
  const auto pool =
      std::ranges::find_if(pools, [&](const auto& one) { return one.name == host.pool; });
  machine.closes_at = opens_in + std::max(*host.time_left, 0.0);
  machine.reopens_at =
      machine.closes_at +
      (pool != pools.end() && is_open(*pool) ? pool->margin() + pool->wait.value_or(0) : a_day);
  return machine;
}

struct view_of_folder {
  bool sees = false;
  std::vector<std::string> shared;  // as the host file names the file systems that it is on
};

view_of_folder view_from(const host_record& host, const store::workload::folder& folder) {
  view_of_folder view{host.machine == folder.machine && fact_of(host, "remote").empty(), {}};
  for (const auto& [name, path] : host.monitor) {
    if (!name.starts_with("directory.") || !name.ends_with(".path") || folder.path.empty() ||
        !data::name_below(path, folder.path))
      continue;
    const auto prefix = name.substr(0, name.rfind('.'));
    if (const auto shared = host.monitor.find(prefix + ".shared"); shared != host.monitor.end())
      view.shared.push_back(shared->second);
    if (const auto mark = host.monitor.find(prefix + ".mark"); mark != host.monitor.end())
      view.sees = view.sees || data::is_same_file_system(mark->second, folder.mark);
  }
  return view;
}

std::string network_of(const host_record& host) {
  const auto network = fact_of(host, "network");
  return network.substr(0, network.find(' '));
}

bool has_resources(const host_record& host, const store::amounts& needs) {
  return std::ranges::all_of(needs.resources, [&](const auto& wanted) {
    const auto offered = host.capacity.resources.find(wanted.first);
    return offered != host.capacity.resources.end() && offered->second >= wanted.second;
  });
}

bool admits(const host_record& host, const store::task_class& tasks) {
  return host.is_among(tasks.hosts) && has_resources(host, tasks.needs) &&
         (host.users.empty() || std::ranges::count(host.users, tasks.owner) > 0) &&
         (tasks.gang_size == 0 || !may_vacate(host)) && seems_to_see(host, tasks.folder);
}

}  // namespace

std::string fact_of(const host_record& host, const std::string& name) {
  const auto found = host.description.find(name);
  return found == host.description.end() ? "" : found->second;
}

std::optional<double> number_of(const host_record& host, const std::string& name) {
  auto text = fact_of(host, name);
  if (const auto found = host.monitor.find(name); text.empty() && found != host.monitor.end())
    text = found->second;
  double number = 0;
  const bool is_read =
      std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc();
  return is_read && std::abs(number) < 1e18 ? std::optional(number) : std::nullopt;
}

double speed_of(const host_record& host) {
  return std::clamp(number_of(host, "speed").value_or(1), 1e-6, 1e6);
}

bool seems_to_see(const host_record& host, const store::wanted_folder& folder) {
  store::workload::folder asked;
  asked.path = folder.path;
  asked.mark = folder.mark;
  asked.machine = folder.machine;
  return folder.path.empty() || view_from(host, asked).sees;
}

bool may_vacate(const host_record& host) {
  return host.description.contains("vacate") || host.description.contains("suspend");
}

scheduler::capacity capacity_of(const store::amounts& amounts) {
  return {amounts.cores, amounts.memory, amounts.gpus};
}

fleet::fleet(std::vector<host_record> hosts, std::vector<store::link_record> links,
             const std::vector<store::pool_record>& pools)
    : hosts_(std::move(hosts)), links_(std::move(links)) {
  std::stable_partition(links_.begin(), links_.end(),
                        [](const auto& link) { return link.origin == "declared"; });
  for (const auto& host : hosts_) machines_.push_back(machine_of(host, 0, pools));
  for (auto& [node, opens_in] : prospects_of(pools, hosts_)) {
    machines_.push_back(machine_of(node, opens_in, pools));
    hosts_.push_back(std::move(node));
  }
  for (const auto& host : hosts_) {
    places_.emplace(host.name, static_cast<int>(ads_.size()));
    ads_.push_back(machine_ad(host));
    longest_allocation_ = std::max(longest_allocation_, host.time_left.value_or(0));
  }
  for (const auto& pool : pools) {
    if (is_open(pool))
      longest_allocation_ = std::max(longest_allocation_, *node_of(pool, {}).time_left);
  }
}

fleet::fleet(store::client& store, scope wanted, store::whose_hosts which)
    : fleet(store::read_hosts(store, which), store::read_links(store),
            wanted == scope::present ? std::vector<store::pool_record>()
                                     : store::read_pools(store)) {}

int fleet::place_of(const std::string& name) const {
  const auto found = places_.find(name);
  return found == places_.end() ? scheduler::none : found->second;
}

int fleet::working_hosts() const {
  return static_cast<int>(std::ranges::count_if(machines_, is_at_work));
}

std::string fleet::basis() const {
  std::string text = "hosts";
  for (const auto& machine : machines_) {
    if (is_at_work(machine))
      text += fmt::format(" {}:{}:{:.1f}", machine.name, machine.has.cores, machine.speed);
  }
  return text;
}

// Links are measured from a head, and not from its nodes.
void fleet::route_through_heads(scheduler::platform& machines) const {
  std::vector<int> ends;
  for (const auto& host : hosts_) {
    const int head = place_of(host.head);
    ends.push_back(head == scheduler::none ? static_cast<int>(ends.size()) : head);
  }
  for (std::size_t from = 0; from < ends.size(); ++from) {
    for (std::size_t to = 0; to < ends.size(); ++to) {
      if (ends[from] != ends[to])
        machines.links[from * ends.size() + to] = machines.between(ends[from], ends[to]);
    }
  }
}

bool fleet::is_declared(const host_record& a, const host_record& b) const {
  for (const auto& link : links_) {
    if (link.origin != "declared") break;
    const auto joins = [&](const host_record& from, const host_record& to) {
      return (link.source == from.name || link.source == from.site) &&
             (link.target == to.name || link.target == to.site);
    };
    if (link.bandwidth && (joins(a, b) || joins(b, a))) return true;
  }
  return false;
}

scheduler::platform fleet::platform(const store::workload::folder& folder) const {
  std::vector<scheduler::host_facts> facts;
  std::vector<bool> sees;
  std::vector<std::string> networks;
  for (const auto& host : hosts_) {
    auto view = view_from(host, folder);
    sees.push_back(view.sees);
    networks.push_back(network_of(host));
    facts.push_back({machines_[facts.size()], host.site, std::move(view.shared)});
  }
  std::vector<scheduler::known_link> known;
  for (const auto& link : links_) {
    const int from = place_of(link.source);
    const int to = place_of(link.target);
    if (link.origin == "declared" ||
        (from >= 0 && to >= 0 && !is_declared(hosts_[from], hosts_[to])))
      known.push_back(
          {link.source, link.target, link.bandwidth.value_or(0), link.latency.value_or(-1)});
  }
  auto made = scheduler::platform_of(facts, known);
  route_through_heads(made);
  for (std::size_t from = 0; from < hosts_.size(); ++from) {
    for (std::size_t to = 0; to < hosts_.size(); ++to) {
      const bool share = sees[from] && sees[to];
      const bool are_one = !networks[from].empty() && networks[from] == networks[to];
      if (from != to && (share || are_one) && !is_declared(hosts_[from], hosts_[to]))
        made.links[from * hosts_.size() + to] =
            share ? scheduler::link() : scheduler::link{within_a_machine};
    }
  }
  made.contended = true;
  made.overhead = start_of_a_task;
  return made;
}

fleet::verdict fleet::hosts_for(const store::task_class& tasks, store::job_id job_id) const {
  const auto job = job_ad(tasks);
  verdict found;
  for (std::size_t n = 0; n < hosts_.size(); ++n) {
    const auto& host = hosts_[n];
    // An errand takes no room and no time, so it makes no difference where it is planned.
    if (!works(host) || (!tasks.is_of_errands() && !admits(host, tasks)) ||
        (job_id != 0 && host.only_job != 0 && host.only_job != job_id))
      continue;
    const auto matched = tasks.is_of_errands() ? store::match{0, true} : match_of(job, ads_[n]);
    if (!matched.allowed) continue;
    found.hosts.push_back(static_cast<int>(n));
    found.preferences.push_back(matched.job_preference);
  }
  return found;
}

}  // namespace faust::planning
