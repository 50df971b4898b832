#include "framework/planning/seating.hpp"

#include <algorithm>
#include <set>

#include "framework/planning/addresses.hpp"

namespace faust::planning {
namespace {

// As in the store's leeway_for(): a task with no estimate, or past it, is taken to be half way.
double remaining_time(const store::workload::span& running, std::optional<double> work,
                      double speed) {
  constexpr double a_month = 2.6e6;
  if (running.state == "suspended") return a_month;
  const double expected = work.value_or(0) / speed;
  return std::max(std::abs(expected - running.elapsed), work ? 0.01 : 1.0);
}

struct gang_wishes {
  scheduler::gang_request request;
  std::vector<fleet::verdict> verdicts;  // by host set
  std::vector<store::amounts> needs;     // likewise
  double least_time = 0;
};

std::optional<gang_wishes> wishes_of(store::job_id gang, const store::workload& work,
                                     const fleet& hosts) {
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
    if (is_new) {
      found.verdicts.push_back(hosts.hosts_for(asks, gang));
      found.needs.push_back(asks.needs);
    }
    found.least_time = std::max({found.least_time, job.least_time, span->lasted});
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

store::seating in_words(store::job_id gang, const scheduler::seating& seats, const fleet& hosts) {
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

// So many cores of members, whichever they are, use no more of a resource than a host offers.
int cores_within(const gang_wishes& wishes, const std::string& resource, std::int64_t offered) {
  double demand = 0;
  double most = INT_MAX;
  for (const auto& member : wishes.request.members) {
    const auto& needs = wishes.needs.at(static_cast<std::size_t>(member.host_set));
    const auto asked = needs.resources.find(resource);
    if (asked == needs.resources.end() || asked->second > offered) continue;
    const auto amount = static_cast<double>(asked->second);
    demand += amount;
    most = std::min(most, static_cast<double>(offered) * needs.cores / amount);
  }
  return demand > static_cast<double>(offered) ? static_cast<int>(most) : INT_MAX;
}

// The scheduler counts cores, memory and GPUs; here each host's other resources limit its members
// too.
void limit_by_resources(const gang_wishes& wishes, const fleet& hosts,
                        scheduler::platform& machines, std::vector<scheduler::vacancy>& room) {
  for (std::size_t n = 0; n < room.size(); ++n) {
    auto& cores = machines.hosts[n].has.cores;
    for (const auto& [resource, offered] : hosts.hosts()[n].capacity.resources) {
      const int excess = std::max(cores - cores_within(wishes, resource, offered), 0);
      cores -= excess;
      room[n].free.cores -= excess;
    }
  }
}

class usher {
 public:
  usher(const store::workload& work, const fleet& hosts)
      : work_(work),
        hosts_(hosts),
        room_(vacancies(work, hosts)),
        all_(hosts.platform()),
        untaken_(all_),
        spare_(room_) {}

  std::vector<store::seating> seat_all() {
    for (const auto gang : work_.gangs) {
      auto seats = away_from_failures(gang);
      if (!seats) seats = seating_for(gang, work_, hosts_, untaken_, room_);
      if (!seats || seats->start > 0) {
        if (auto sooner = backfill(gang)) seats = std::move(sooner);
      }
      seatings_.push_back(seats ? in_words(gang, *seats, hosts_) : store::seating{gang, {}, {}, 0});
      if (seats) take(gang, *seats);
    }
    return std::move(seatings_);
  }

 private:
  [[nodiscard]] std::optional<scheduler::seating> away_from_failures(store::job_id gang) const {
    const auto& shunned = work_.jobs.at(gang).shunned_hosts;
    if (shunned.empty()) return std::nullopt;
    auto others = untaken_;
    for (auto& host : others.hosts) {
      if (std::ranges::count(shunned, host.name) > 0) host.has.cores = 0;
    }
    return seating_for(gang, work_, hosts_, others, room_);
  }

  // Or a stream of gangs with short estimates could put off a start for ever.
  [[nodiscard]] bool runs_to_estimate(int host) const {
    const auto& record = hosts_.hosts()[host];
    return std::ranges::all_of(work_.spans, [&](const auto& span) {
      return span.holder != record.name || span.state != "running" ||
             span.elapsed * speed_of(record) < work_.jobs.at(span.tasks.job).work.value_or(0);
    });
  }

  // Seats on hosts that earlier gangs wait for, if it can start now and does not delay them.
  [[nodiscard]] std::optional<scheduler::seating> backfill(store::job_id gang) const {
    if (holders_.empty()) return std::nullopt;
    if (auto seats = seating_for(gang, work_, hosts_, all_, spare_); seats && seats->start == 0)
      return seats;
    if (!work_.jobs.at(gang).work) return std::nullopt;
    auto seats = seating_for(gang, work_, hosts_, all_, room_);
    const bool ends_in_time =
        seats && seats->start == 0 && std::ranges::all_of(seats->hosts, [&](int host) {
          return !holders_.contains(host) ||
                 (seats->duration <= seatings_[holders_.at(host)].start && runs_to_estimate(host));
        });
    return ends_in_time ? seats : std::nullopt;
  }

  // A gang that is displaced gets its seats again as soon as this one has started.
  void take(store::job_id gang, const scheduler::seating& seats) {
    const auto members = wishes_of(gang, work_, hosts_)->request.members;
    std::map<int, scheduler::capacity> left;
    for (std::size_t rank = 0; rank < members.size(); ++rank) {
      const int host = seats.hosts[rank];
      left.try_emplace(host, free_at(host, seats.start)).first->second.add(members[rank].needs, -1);
    }
    for (const auto& [host, over] : left) {
      if (holders_.contains(host)) seatings_[holders_[host]].hosts.clear();
      holders_[host] = seatings_.size() - 1;
      untaken_.hosts[host].has.cores = 0;
      if (seats.start == 0) all_.hosts[host].has.cores = 0;
      const auto& now = room_[host].free;
      spare_[host] = {{std::min(now.cores, over.cores), std::min(now.memory, over.memory),
                       std::min(now.gpus, over.gpus)},
                      {}};
    }
  }

  [[nodiscard]] scheduler::capacity free_at(int host, double moment) const {
    auto free = room_[host].free;
    for (const auto& [at, freed] : room_[host].later) free.add(freed, at <= moment ? 1 : 0);
    return free;
  }

  const store::workload& work_;
  const fleet& hosts_;
  std::vector<scheduler::vacancy> room_;
  scheduler::platform all_;  // but for the hosts on which a gang is about to start
  scheduler::platform untaken_;
  std::vector<scheduler::vacancy> spare_;  // what the gangs so far do not need
  std::map<int, std::size_t> holders_;     // by host, a place in `seatings_`
  std::vector<store::seating> seatings_;
};

}  // namespace

std::vector<scheduler::vacancy> vacancies(const store::workload& work, const fleet& hosts) {
  std::vector<scheduler::vacancy> room;
  for (const auto& host : hosts.hosts()) {
    const auto whole = capacity_of(host.capacity);
    const double opens_at = hosts.opens_at(static_cast<int>(room.size()));
    room.push_back(opens_at > 0 ? scheduler::vacancy{{0, 0, 0}, {{opens_at, whole}}}
                                : scheduler::vacancy{whole, {}});
  }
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
                                              const fleet& hosts,
                                              const scheduler::platform& machines,
                                              const std::vector<scheduler::vacancy>& room) {
  auto wishes = wishes_of(gang, work, hosts);
  if (!wishes) return std::nullopt;
  auto limited = machines;
  auto left = room;
  limit_by_resources(*wishes, hosts, limited, left);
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
        const auto& machine = limited.hosts[allowed[n]];
        if (preferences[n] >= least && machine.has.cores > 0 &&
            machine.closes_at - machine.opens_at > wishes->least_time + 1)
          sets[set].push_back(allowed[n]);
      }
    }
    seats = scheduler::seat_gang(wishes->request, limited, left);
    if (seats && seats->start == 0) break;
  }
  return seats;
}

void seat_gangs(store::client& store) {
  const fleet hosts(store, fleet::scope::present, store::whose_hosts::all_users);
  const auto work = store::read_workload(store, store::workload_scope::for_seating);
  store::seat_gangs(store, usher(work, hosts).seat_all());
}

}  // namespace faust::planning
