#include "framework/scheduler/placer.hpp"

#include <algorithm>
#include <map>
#include <queue>

namespace faust::scheduler {
namespace {

constexpr capacity whole_line{1, 0, 0};
constexpr double tie = 1e-9;

// Seeking gaps among all that went before would make the cost grow with the square.
std::size_t memory_for(const graph& tasks, int cores) {
  return tasks.size() <= 5000 ? SIZE_MAX : 48 + 4 * static_cast<std::size_t>(cores);
}

/// The tasks whose parents are placed. A gang comes up once, when all its members have.
class ready_list {
 public:
  ready_list(const graph& tasks, const std::vector<double>& keys)
      : tasks_(tasks), keys_(keys), unmet_(keys.size()), arrived_(tasks.gangs.size()) {
    for (int t = 0; t < tasks.size(); ++t) {
      unmet_[t] = tasks.parents(t).size();
      if (unmet_[t] == 0) add(t);
    }
  }

  int next() {
    if (queue_.empty()) return none;
    const int t = -std::get<2>(queue_.top());
    queue_.pop();
    return t;
  }

  void note_placed(int t) {
    for (const auto& child : tasks_.children(t)) {
      if (--unmet_[child.task] == 0) add(child.task);
    }
  }

 private:
  void add(int t) {
    const int gang = tasks_.is_running(t) ? none : tasks_[t].gang;
    if (gang != none && ++arrived_[gang] < tasks_.gangs[gang].size()) return;
    queue_.emplace(tasks_.is_running(t) ? INT64_MAX : tasks_[t].priority, keys_[t], -t);
  }

  const graph& tasks_;
  const std::vector<double>& keys_;
  std::vector<std::size_t> unmet_;
  std::vector<std::size_t> arrived_;
  std::priority_queue<std::tuple<std::int64_t, double, int>> queue_;
};

}  // namespace

placer::placer(const graph& tasks, manner of)
    : tasks_(tasks), is_contended_(tasks.asked.machines.contended), caution_(of.caution) {
  for (const auto& host : tasks.asked.machines.hosts) {
    first_processor_.push_back(static_cast<int>(processors_.size()));
    const int pieces = of.by_core ? std::max(host.has.cores, 1) : 1;
    const capacity each{host.has.cores / pieces, host.has.memory, host.has.gpus};
    processors_.insert(processors_.end(), pieces, timeline(each, memory_for(tasks, each.cores)));
  }
  first_processor_.push_back(static_cast<int>(processors_.size()));
  if (!is_contended_) return;
  int lines = 0;
  for (const auto& one : tasks.asked.machines.links) lines = std::max(lines, one.line + 1);
  lines_.assign(lines, timeline(whole_line, memory_for(tasks, 1)));
  line_ends_.resize(lines_.size());
  deliveries_.resize(static_cast<std::size_t>(tasks.payloads));
}

// Files on their way keep their line busy until they arrive.
void placer::book_arriving_stocks() {
  for (const auto& [line, until] : tasks_.busy_lines) lines_[line].take(0, until, whole_line);
}

void placer::begin() {
  for (auto& one : processors_) one.clear();
  for (auto& one : lines_) one.clear();
  for (auto& one : deliveries_) one.clear();
  made_.slots.assign(tasks_.asked.tasks.size(), {});
  made_.makespan = 0;
  if (is_contended_) book_arriving_stocks();
  steps_ += static_cast<double>(4 * tasks_.asked.tasks.size() + lines_.size());
}

void placer::gather_parcels(int t) {
  parcels_.clear();
  for (const auto& [parent, payload, bytes] : tasks_.parents(t))
    parcels_.push_back({payload, made_.slots[parent].host, bytes, made_.slots[parent].finish});
  if (is_contended_)
    std::ranges::sort(parcels_, {}, [](const parcel& p) { return std::pair(p.ready, p.payload); });
}

double placer::send(const parcel& files, int host, bool commits) {
  if (files.from == host || files.bytes == 0) return files.ready;
  const auto& way = tasks_.asked.machines.between(files.from, host);
  if (!is_contended_ || way.line == none) return files.ready + bounded(way.time_for(files.bytes));
  auto& earlier = deliveries_[files.payload];
  if (const auto sent = std::ranges::find(earlier, host, &delivery::host); sent != earlier.end())
    return sent->at;
  const double length = bounded(static_cast<double>(files.bytes) / way.bandwidth);
  const double start =
      lines_[way.line].earliest(std::max(files.ready, line_ends_[way.line]), length, whole_line);
  line_ends_[way.line] = start + length;
  steps_ += 2;
  if (commits) {
    lines_[way.line].take(start, start + length, whole_line);
    earlier.push_back({host, start + length + way.latency});
  }
  return start + length + way.latency;
}

double placer::ready_on(int t, int host, bool commits) {
  if (tasks_.is_running(t)) return 0;
  const auto from_parents = parcels_.size();
  double ready = 0;
  for (const int place : tasks_.stocks(t)) {
    const auto* copy = tasks_.arrival_of(place, host).second;
    parcels_.push_back({place, copy->host, tasks_.asked.stocks[place].bytes, copy->there_at});
    ready = std::max(ready, send(parcels_.back(), host, commits));
  }
  for (std::size_t n = 0; n < from_parents; ++n)
    ready = std::max(ready, send(parcels_[n], host, commits));
  for (std::size_t n = 0; is_contended_ && n < parcels_.size(); ++n) {
    if (const int line = tasks_.asked.machines.between(parcels_[n].from, host).line; line != none)
      line_ends_[line] = 0;
  }
  steps_ += 0.25 * static_cast<double>(parcels_.size());
  parcels_.resize(from_parents);
  return ready;
}

double placer::cost_to_children(int t, int host, double finish) const {
  double latest = finish;
  for (const auto& [child, payload, bytes] : tasks_.children(t)) {
    double soonest = forever;
    for (const int next : tasks_.hosts_for(child)) {
      const double ready =
          std::max(finish + tasks_.transfer(host, next, bytes),
                   known_ready_[static_cast<std::size_t>(child) * tasks_.hosts() + next]);
      soonest = std::min(soonest, ready + tasks_.time_on(child, next));
    }
    if (soonest < forever) latest = std::max(latest, soonest);
  }
  // Many hosts tie while another parent is the later.
  return latest + 0.1 * (finish - latest);
}

double placer::earliest_on(int host, int processor, int t, window within, double duration,
                           const capacity& needs) const {
  const auto& machine = tasks_.asked.machines.hosts[host];
  const auto& free = processors_[processor];
  const double start =
      free.earliest(std::max(within.from, machine.opens_at), duration, needs, within.to);
  const bool ends_in_time = start + (tasks_[t].may_be_cut ? 0 : duration) <= machine.closes_at;
  if (ends_in_time || start >= machine.reopens_at) return start;
  return free.earliest(machine.reopens_at, duration, needs, within.to);
}

void placer::place_one(int t, const recipe& how) {
  const auto& needs = tasks_[t].needs;
  auto hosts = tasks_.hosts_for(t);
  int wanted = how.pins.empty() ? none : how.pins[t];
  if (wanted == none && !how.clusters.empty()) wanted = cluster_hosts_[how.clusters[t]];
  if (wanted != none && std::ranges::count(hosts, wanted) > 0) hosts = {&wanted, 1};
  gather_parcels(t);
  slot best;
  int best_processor = none;
  double least = forever;
  for (const int host : hosts) {
    const double ready = ready_on(t, host, false);
    const double duration = tasks_.time_on(t, host);
    const double after =
        caution_ * duration +
        (how.outlook ? how.outlook_weight *
                           (*how.outlook)[static_cast<std::size_t>(t) * tasks_.hosts() + host]
                     : 0);
    for (int p = first_processor_[host]; p < first_processor_[host + 1]; ++p, ++steps_) {
      const bool starts_at_once = tasks_.is_running(t) || needs.cores == 0;
      const double start =
          starts_at_once
              ? ready
              : earliest_on(host, p, t, {ready, least - duration - after}, duration, needs);
      if (start == forever) continue;
      const double cost = after + (how.looks_ahead ? cost_to_children(t, host, start + duration)
                                                   : start + duration);
      if (cost >= least - tie) continue;
      least = cost;
      best = {host, start, start + duration};
      best_processor = p;
    }
  }
  if (best.host == none) return;
  if (is_contended_) ready_on(t, best.host, true);
  processors_[best_processor].take(best.start, best.finish, needs);
  settle(t, best, how);
}

void placer::place_gang(const std::vector<int>& members) {
  std::map<int, capacity> shares;
  double start = 0;
  double duration = 0;
  for (const int t : members) {
    if (tasks_.hosts_for(t).empty()) return;
    const int host = tasks_.hosts_for(t)[0];
    auto& share = shares.try_emplace(host, capacity{0, 0, 0}).first->second;
    share.add(tasks_[t].needs, 1);
    if (!share.fits_in(tasks_.asked.machines.hosts[host].has)) return;
    gather_parcels(t);
    start = std::max(start, ready_on(t, host, true));
    duration = std::max(duration, tasks_.time_on(t, host));
  }
  for (double before = -1; start > before;) {
    before = start;
    for (const auto& [host, share] : shares)
      start =
          earliest_on(host, first_processor_[host], members[0], {start, forever}, duration, share);
  }
  for (const int t : members) {
    const int host = tasks_.hosts_for(t)[0];
    made_.slots[t] = {host, start, start + tasks_.time_on(t, host)};
    processors_[first_processor_[host]].take(start, made_.slots[t].finish, tasks_[t].needs);
  }
  made_.makespan = std::max(made_.makespan, start + duration);
}

void placer::settle(int t, slot chosen, const recipe& how) {
  made_.slots[t] = chosen;
  made_.makespan = std::max(made_.makespan, chosen.finish);
  if (!how.clusters.empty()) cluster_hosts_[how.clusters[t]] = chosen.host;
  if (!how.looks_ahead) return;
  for (const auto& [child, payload, bytes] : tasks_.children(t)) {
    for (int host = 0; host < tasks_.hosts(); ++host) {
      auto& ready = known_ready_[static_cast<std::size_t>(child) * tasks_.hosts() + host];
      ready = std::max(ready, chosen.finish + tasks_.transfer(chosen.host, host, bytes));
    }
    steps_ += 0.25 * tasks_.hosts() * tasks_.hosts();
  }
}

plan placer::place(const recipe& how) {
  begin();
  made_.method = how.method;
  cluster_hosts_.assign(how.clusters.size(), none);
  if (how.looks_ahead) known_ready_.assign(how.keys.size() * tasks_.hosts(), 0);
  ready_list ready(tasks_, how.keys);
  for (int t = ready.next(); t != none; t = ready.next()) {
    const bool is_alone = tasks_[t].gang == none || tasks_.is_running(t);
    is_alone ? place_one(t, how) : place_gang(tasks_.gangs[tasks_[t].gang]);
    if (made_.slots[t].host == none) continue;
    for (const int member : is_alone ? std::span<const int>(&t, 1) : tasks_.gangs[tasks_[t].gang])
      ready.note_placed(member);
  }
  for (const auto* all : {&processors_, &lines_}) {
    for (const auto& one : *all) steps_ += 0.08 * static_cast<double>(one.visits());
  }
  return std::move(made_);
}

}  // namespace faust::scheduler
