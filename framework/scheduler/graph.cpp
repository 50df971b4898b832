#include "framework/scheduler/graph.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

namespace faust::scheduler {

graph::graph(const problem& of)
    : asked(of), parents_(of.tasks.size()), children_(of.tasks.size()), stocks_(of.tasks.size()) {
  for (const auto& files : asked.stocks) {
    for (const int reader : files.readers) {
      if (!files.copies.empty()) stocks_[reader].push_back(payloads);
    }
    note_busy_lines(files);
    ++payloads;
  }
  index_edges();
  list_hosts();
  average_links();
  std::vector<std::size_t> unmet(of.tasks.size());
  for (int t = 0; t < size(); ++t) {
    unmet[t] = parents_[t].size();
    if (unmet[t] == 0) order.push_back(t);
    if (const int gang = asked.tasks[t].gang; gang != none && !is_running(t)) {
      gangs.resize(std::max(gangs.size(), static_cast<std::size_t>(gang) + 1));
      gangs[gang].push_back(t);
    }
  }
  for (std::size_t n = 0; n < order.size(); ++n) {
    for (const auto& child : children_[order[n]]) {
      if (--unmet[child.task] == 0) order.push_back(child.task);
    }
  }
}

void graph::note_busy_lines(const stock& files) {
  for (const auto& [host, there_at] : files.copies) {
    if (there_at <= 0) continue;
    const auto source = std::ranges::min(files.copies, {}, [&, to = host](const stock::copy& one) {
      return std::pair(one.there_at, transfer(one.host, to, files.bytes));
    });
    if (const auto& way = asked.machines.between(source.host, host); way.line != none)
      busy_lines[way.line] = std::max(busy_lines[way.line], there_at - way.latency);
  }
}

void graph::index_edges() {
  for (const auto& [parent, child, bytes] : asked.edges) {
    if (!is_running(child)) children_[parent].push_back({child, 0, bytes});
  }
  for (int t = 0; t < size(); ++t) {
    auto& arcs = children_[t];
    std::ranges::stable_sort(arcs, {}, &arc::bytes);
    for (std::size_t n = 0; n < arcs.size(); ++n) {
      arcs[n].payload =
          n > 0 && arcs[n].bytes == arcs[n - 1].bytes ? arcs[n - 1].payload : payloads++;
      parents_[arcs[n].task].push_back({t, arcs[n].payload, arcs[n].bytes});
    }
  }
}

void graph::list_hosts() {
  std::vector<int> all(asked.machines.hosts.size());
  std::iota(all.begin(), all.end(), 0);
  std::map<std::tuple<int, int, int, std::int64_t, int>, int> known;
  std::map<std::vector<int>, int> distinct;
  for (const auto& one : asked.tasks) {
    const auto [list, is_new] = known.try_emplace(
        {one.running_on, one.host_set, one.needs.cores, one.needs.memory, one.needs.gpus});
    if (is_new) {
      auto fitting = one.host_set == none ? all : asked.host_sets[one.host_set];
      std::erase_if(fitting,
                    [&](int host) { return !one.needs.fits_in(asked.machines.hosts[host].has); });
      if (one.running_on != none) fitting = {one.running_on};
      const auto [place, is_distinct] =
          distinct.try_emplace(fitting, static_cast<int>(host_lists_.size()));
      if (is_distinct) host_lists_.push_back(std::move(fitting));
      list->second = place->second;
    }
    host_list_.push_back(list->second);
  }
}

void graph::average_links() {
  double pairs = 0;
  for (int from = 0; from < hosts(); ++from) {
    for (int to = 0; to < hosts(); ++to) {
      const double here = asked.machines.hosts[from].has.cores;
      const double weight = here * (from == to ? here - 1 : asked.machines.hosts[to].has.cores);
      pairs += weight;
      if (from == to || weight == 0) continue;
      mean_latency_ += weight * asked.machines.between(from, to).latency;
      mean_time_for_a_byte_ += weight / asked.machines.between(from, to).bandwidth;
    }
  }
  mean_latency_ /= std::max(pairs, 1.0);
  mean_time_for_a_byte_ /= std::max(pairs, 1.0);
}

// A task that is a little late is taken to be nearly done, and one that is far past its estimate
// not.
double graph::remaining(int t) const {
  const auto& one = asked.tasks[t];
  const double expected = whole_time_on(t, one.running_on);
  const double overrun = one.elapsed - expected;
  return bounded(overrun <= 0 ? -overrun : std::min(4 * overrun, 0.4 * one.elapsed));
}

double graph::shortest_time(int t) const {
  double least = hosts_for(t).empty() ? 0 : forever;
  for (const int host : hosts_for(t)) least = std::min(least, time_on(t, host));
  return least;
}

double graph::mean_time(int t) const {
  double sum = 0;
  double cores = 0;
  for (const int host : hosts_for(t)) {
    const int weight = std::max(asked.machines.hosts[host].has.cores, 1);
    sum += weight * time_on(t, host);
    cores += weight;
  }
  return sum / std::max(cores, 1.0);
}

std::pair<double, const stock::copy*> graph::arrival_of(int stock_place, int host) const {
  const auto& files = asked.stocks[stock_place];
  std::pair<double, const stock::copy*> best{forever, files.copies.data()};
  for (const auto& copy : files.copies) {
    if (copy.host == host) return {copy.there_at, &copy};
    const double at = copy.there_at + transfer(copy.host, host, files.bytes);
    if (at < best.first) best = {at, &copy};
  }
  return best;
}

}  // namespace faust::scheduler
