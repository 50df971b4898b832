#include <algorithm>
#include <map>

#include "framework/scheduler/directions.hpp"
#include "framework/scheduler/graph.hpp"
#include "framework/scheduler/simulation/simulation.hpp"

namespace faust::scheduler::simulation {
namespace {

class run {
 public:
  run(const problem& truth, const problem& believed, bool replans)
      : truth_(truth), believed_(believed), replans_(replans), tasks_(truth.tasks.size()) {
    for (const auto& host : truth.machines.hosts) free_.push_back(host.has);
    for (int t = 0; t < truth_.size(); ++t) tasks_[t].unmet = truth_.parents(t).size();
  }

  outcome from(const plan& first) {
    std::vector<int> all(tasks_.size());
    for (int t = 0; t < truth_.size(); ++t) all[t] = t;
    adopt(believed_.asked, all, first);
    for (auto left = tasks_.size(); left > 0 && now_ < forever;) {
      dispatch();
      now_ = next_event();
      for (int t = 0; t < truth_.size(); ++t) {
        if (tasks_[t].is_running() && tasks_[t].ends <= now_) {
          finish(t);
          --left;
        }
      }
      if (now_ < next_look_) continue;
      dispatch();
      look();
    }
    return {now_, plans_};
  }

 private:
  struct state {
    std::size_t unmet = 0;
    direction told;
    slot planned;
    int host = none;
    double started = 0;
    double ends = 0;
    bool is_done = false;

    [[nodiscard]] bool is_running() const { return host != none && !is_done; }
    [[nodiscard]] bool is_ready() const { return host == none && unmet == 0; }
  };

  // A line carries its transfers one after another, which ends the last as sharing it would.
  double send(const graph::arc& from, int host) {
    const int source = tasks_[from.task].host;
    if (source == host || from.bytes == 0) return 0;
    const auto [arrival, is_new] = arrivals_[from.payload].try_emplace(host);
    if (!is_new) return arrival->second;
    const auto& way = truth_.asked.machines.between(source, host);
    double start = now_;
    if (truth_.asked.machines.contended && way.line != none) {
      start = std::max(start, line_ends_[way.line]);
      line_ends_[way.line] = start + way.time_for(from.bytes) - way.latency;
    }
    return arrival->second = start + way.time_for(from.bytes);
  }

  void start(int t, int host) {
    double ready = now_;
    for (const auto& parent : truth_.parents(t)) ready = std::max(ready, send(parent, host));
    tasks_[t].host = host;
    tasks_[t].started = now_;
    tasks_[t].ends = ready + truth_.time_on(t, host);
    free_[host].add(truth_[t].needs, -1);
  }

  void finish(int t) {
    tasks_[t].is_done = true;
    free_[tasks_[t].host].add(truth_[t].needs, 1);
    for (const auto& [child, payload, bytes] : truth_.children(t)) {
      --tasks_[child].unmet;
      send({t, payload, bytes}, tasks_[child].told.host);
    }
  }

  // How long narrower tasks may take, beside one that does not fit yet.
  [[nodiscard]] double leeway_for(int wide, int host) const {
    std::vector<std::pair<double, int>> ends;
    for (int t = 0; t < truth_.size(); ++t) {
      if (tasks_[t].is_running() && tasks_[t].host == host)
        ends.emplace_back(std::abs(tasks_[t].started + believed_.time_on(t, host) - now_), t);
    }
    std::ranges::sort(ends);
    auto room = free_[host];
    for (const auto& [wait, t] : ends) {
      room.add(truth_[t].needs, 1);
      if (truth_[wide].needs.fits_in(room)) return wait;
    }
    return 0;
  }

  [[nodiscard]] bool may_help(int t, int host) const {
    const auto& told = tasks_[t].told;
    return std::ranges::count(truth_.hosts_for(t), host) > 0 &&
           (told.open_at <= now_ || (std::ranges::count(told.helpers, host) > 0 &&
                                     !truth_[t].needs.fits_in(free_[told.host])));
  }

  void dispatch() {
    std::vector<int> ready;
    for (int t = 0; t < truth_.size(); ++t) {
      if (tasks_[t].is_ready()) ready.push_back(t);
    }
    std::ranges::stable_sort(ready, std::greater(), [&](int t) { return tasks_[t].told.rank; });
    std::vector<double> leeways(free_.size(), forever);
    const auto take = [&](int t, int host) {
      if (tasks_[t].is_ready() && truth_[t].needs.fits_in(free_[host]) &&
          believed_.time_on(t, host) <= leeways[host])
        start(t, host);
    };
    for (const int t : ready) {
      const int host = tasks_[t].told.host;
      if (tasks_[t].told.not_before > now_ || free_[host].cores == 0) continue;
      take(t, host);
      if (tasks_[t].is_ready() && leeways[host] == forever) leeways[host] = leeway_for(t, host);
    }
    for (const int t : ready) {
      for (int host = 0; host < truth_.hosts(); ++host) {
        if (free_[host].cores > 0 && host != tasks_[t].told.host && may_help(t, host))
          take(t, host);
      }
    }
  }

  [[nodiscard]] double next_event() const {
    double next = next_look_;
    for (const auto& one : tasks_) {
      if (one.is_running()) next = std::min(next, one.ends);
      for (const double at : {one.told.not_before, one.told.open_at}) {
        if (one.is_ready() && at > now_) next = std::min(next, at);
      }
    }
    return next;
  }

  void add_stock(problem& now, const graph::arc& from, int reader,
                 std::map<int, std::size_t>& places) {
    if (from.bytes == 0) return;
    const auto [place, is_new] = places.try_emplace(from.payload, now.stocks.size());
    if (is_new) {
      now.stocks.push_back({from.bytes, {{tasks_[from.task].host, 0}}, {}});
      for (const auto& [host, at] : arrivals_[from.payload])
        now.stocks.back().copies.push_back({host, std::max(at - now_, 0.0)});
    }
    now.stocks[place->second].readers.push_back(reader);
  }

  void look() {
    problem now{believed_.asked.machines, {}, {}, {}, believed_.asked.host_sets, {}};
    std::vector<int> originals;
    std::vector<int> places(tasks_.size());
    std::map<int, std::size_t> stocks;
    for (const int t : truth_.order) {
      const auto& own = tasks_[t];
      if (own.is_done) continue;
      places[t] = static_cast<int>(originals.size());
      originals.push_back(t);
      auto& one = now.tasks.emplace_back(believed_[t]);
      one.running_on = own.host;
      one.elapsed = now_ - own.started;
      one.planned_host = own.planned.host;
      one.planned_start = own.planned.start - now_;
      one.planned_finish = own.planned.finish - now_;
      for (const auto& parent :
           own.is_running() ? std::span<const graph::arc>() : truth_.parents(t)) {
        tasks_[parent.task].is_done
            ? add_stock(now, parent, places[t], stocks)
            : now.edges.push_back({places[parent.task], places[t], parent.bytes});
      }
    }
    if (has_strayed(now, now_ - planned_at_))
      adopt(now, originals, make_plan(now, effort_to_replan()));
    next_look_ = now_ + pause_between_looks(planned_end_ - now_);
  }

  void adopt(const problem& now, const std::vector<int>& originals, const plan& made) {
    const auto directions = directions_for(now, made);
    for (std::size_t n = 0; n < originals.size(); ++n) {
      auto& own = tasks_[originals[n]];
      own.planned = {made.slots[n].host, now_ + made.slots[n].start, now_ + made.slots[n].finish};
      if (own.is_running()) continue;
      own.told = directions[n];
      own.told.not_before += now_;
      own.told.open_at += now_;
      for (const auto& parent : truth_.parents(originals[n])) {
        if (tasks_[parent.task].is_done) send(parent, own.told.host);
      }
    }
    ++plans_;
    planned_at_ = now_;
    planned_end_ = now_ + made.makespan;
    next_look_ = replans_ ? now_ + pause_between_looks(made.makespan) : forever;
  }

  graph truth_;
  graph believed_;
  bool replans_;
  std::vector<state> tasks_;
  std::vector<capacity> free_;
  std::map<int, std::map<int, double>> arrivals_;  // by payload and host
  std::map<int, double> line_ends_;
  double now_ = 0;
  double planned_at_ = 0;
  double planned_end_ = 0;
  double next_look_ = 0;
  int plans_ = 0;
};

}  // namespace

outcome dispatch(const problem& truth, const problem& believed, const plan& first, bool replans) {
  return run(truth, believed, replans).from(first);
}

}  // namespace faust::scheduler::simulation
