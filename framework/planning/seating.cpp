#include "framework/planning/seating.hpp"

#include <algorithm>
#include <set>

#include "framework/formats/text.hpp"

namespace faust::planning {
namespace {

// As in the store's leeway_for(): a task with no estimate, or past it, is taken to be half way.
double remaining_time(const store::workload::span& running, std::optional<double> work,
                      double speed) {
  const double expected = work.value_or(0) / speed;
  return std::max(std::abs(expected - running.elapsed), work ? 0.01 : 1.0);
}

struct gang_wishes {
  scheduler::gang_request request;
  std::vector<pool::verdict> verdicts;  // by host set
};

std::optional<gang_wishes> wishes_of(store::job_id gang, const store::workload& work,
                                     const pool& hosts) {
  gang_wishes found;
  auto& request = found.request;
  std::map<int, int> sets;
  std::size_t members = 0;
  const auto first =
      std::ranges::lower_bound(work.spans, gang, {}, [](const auto& s) { return s.tasks.job; });
  for (auto span = first;
       span != work.spans.end() && (members == 0 || members < request.members.size()); ++span) {
    const auto& job = work.jobs.at(span->tasks.job);
    if (job.leader != gang) continue;
    const auto& asks = work.classes.at(span->class_id);
    const auto [set, is_new] = sets.try_emplace(span->class_id, static_cast<int>(sets.size()));
    if (is_new) found.verdicts.push_back(hosts.hosts_for(asks));
    request.members.resize(static_cast<std::size_t>(job.gang_size));
    for (auto at = span->tasks.lo; at < span->tasks.hi; ++at, ++members)
      request.members.at(static_cast<std::size_t>(job.first_index + at)) = {capacity_of(asks.needs),
                                                                            set->second};
    request.work = std::max(request.work, job.work.value_or(0));
    request.comm_ratio = std::max(request.comm_ratio, job.comm_ratio);
    if (job.comm_pattern == "irregular") request.pattern = scheduler::comm_pattern::irregular;
  }
  return members > 0 && members == request.members.size() ? std::optional(found) : std::nullopt;
}

std::size_t common_prefix(std::string_view a, std::string_view b) {
  return static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
}

// Of a host's addresses, the one that is most like the others'. One that another host has too
// is a bridge of its own.
std::string address_among(const std::string& own, const std::set<std::string>& networks) {
  const auto mine = formats::split(own, ' ');
  std::string best = "127.0.0.1";
  std::ptrdiff_t best_score = -1;
  for (std::size_t n = 1; n < mine.size(); ++n) {
    std::ptrdiff_t score = mine[n].empty() ? -1 : 0;
    bool has_others = false;
    for (const auto& network : networks) {
      const auto theirs = formats::split(network, ' ');
      if (theirs[0] == mine[0]) continue;
      has_others = true;
      std::size_t likeness = 0;
      for (std::size_t k = 1; k < theirs.size(); ++k)
        likeness = std::max(likeness, common_prefix(mine[n], theirs[k]));
      if (std::ranges::count(theirs, mine[n]) == 0)
        score += static_cast<std::ptrdiff_t>(1 + likeness);
    }
    if (has_others && score > best_score) std::tie(best, best_score) = std::pair(mine[n], score);
  }
  return best;
}

store::seating in_words(store::job_id gang, const scheduler::seating& seats, const pool& hosts) {
  std::set<std::string> networks;
  for (const int host : seats.hosts) networks.insert(fact_of(hosts.hosts()[host], "network"));
  std::map<int, std::string> addresses;
  store::seating named{gang, {}, {}, seats.start};
  for (const int host : seats.hosts) {
    const auto& record = hosts.hosts()[host];
    if (!addresses.contains(host))
      addresses[host] = address_among(fact_of(record, "network"), networks);
    named.hosts.push_back(record.name);
    named.peers.push_back(addresses[host]);
  }
  return named;
}

// The scheduler counts cores, memory and GPUs; here each host's other resources limit its members
// too.
void limit_by_resources(store::job_id gang, const store::workload& work, const pool& hosts,
                        scheduler::platform& machines, std::vector<scheduler::vacancy>& room) {
  const auto span =
      std::ranges::lower_bound(work.spans, gang, {}, [](const auto& s) { return s.tasks.job; });
  if (span == work.spans.end()) return;
  const auto& needs = work.classes.at(span->class_id).needs;
  for (const auto& [name, amount] : needs.resources) {
    for (std::size_t n = 0; n < room.size(); ++n) {
      const auto& offered = hosts.hosts()[n].capacity.resources;
      const auto members = offered.contains(name) ? offered.at(name) / amount : 0;
      auto& cores = machines.hosts[n].has.cores;
      const int excess = cores - static_cast<int>(std::min<std::int64_t>(
                                     cores, std::min<std::int64_t>(members, cores) * needs.cores));
      cores -= excess;
      room[n].free.cores -= excess;
    }
  }
}

}  // namespace

std::vector<scheduler::vacancy> vacancies(const store::workload& work, const pool& hosts) {
  std::vector<scheduler::vacancy> room;
  for (const auto& host : hosts.hosts()) room.push_back({capacity_of(host.capacity), {}});
  for (const auto& span : work.spans) {
    const int host = hosts.place_of(span.holder);
    if (host == scheduler::none || span.state == "reserved") continue;
    const auto needs = capacity_of(work.classes.at(span.class_id).needs);
    const double at =
        remaining_time(span, work.jobs.at(span.tasks.job).work, speed_of(hosts.hosts()[host]));
    for (auto n = span.tasks.lo; n < span.tasks.hi; ++n) {
      auto& [free, later] = room[host];
      free.add(needs, -1);
      later.push_back({at, needs});
    }
  }
  for (auto& host : room) std::ranges::sort(host.later, {}, &scheduler::vacancy::release::at);
  return room;
}

std::optional<scheduler::seating> seating_for(store::job_id gang, const store::workload& work,
                                              const pool& hosts,
                                              const scheduler::platform& machines,
                                              const std::vector<scheduler::vacancy>& room) {
  auto wishes = wishes_of(gang, work, hosts);
  if (!wishes) return std::nullopt;
  auto limited = machines;
  auto left = room;
  limit_by_resources(gang, work, hosts, limited, left);
  std::set<double, std::greater<>> levels;
  for (const auto& verdict : wishes->verdicts)
    levels.insert(verdict.preferences.begin(), verdict.preferences.end());
  std::optional<scheduler::seating> seats;
  for (const double least : levels) {
    auto& sets = wishes->request.host_sets;
    sets.assign(wishes->verdicts.size(), {});
    for (std::size_t set = 0; set < sets.size(); ++set) {
      const auto& [allowed, preferences] = wishes->verdicts[set];
      for (std::size_t n = 0; n < allowed.size(); ++n) {
        if (preferences[n] >= least && limited.hosts[allowed[n]].has.cores > 0)
          sets[set].push_back(allowed[n]);
      }
    }
    seats = scheduler::seat_gang(wishes->request, limited, left);
    if (seats && seats->start == 0) break;
  }
  return seats;
}

void seat_gangs(store::client& store) {
  const pool hosts(store);
  const auto work = store::read_workload(store, store::workload_scope::for_seating);
  const auto room = vacancies(work, hosts);
  auto machines = hosts.platform();
  std::vector<store::seating> seatings;
  for (const auto gang : work.gangs) {
    const auto seats = seating_for(gang, work, hosts, machines, room);
    seatings.push_back(seats ? in_words(gang, *seats, hosts) : store::seating{gang, {}, {}, 0});
    if (!seats) continue;
    for (const int host : seats->hosts) machines.hosts[host].has.cores = 0;
  }
  store::seat_gangs(store, seatings);
}

}  // namespace faust::planning
