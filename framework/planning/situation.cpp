#include "framework/planning/situation.hpp"

#include <algorithm>
#include <utility>

#include "framework/planning/seating.hpp"

namespace faust::planning {
namespace {

using scheduler::none;
using store::job_id;
using store::workload;

constexpr double shortest_worth_a_host = 0.05;
constexpr std::int64_t smallest_worth_a_host = 100'000;
constexpr std::size_t most_edges_between_two = 4096;

class builder {
 public:
  builder(const workload& work, const fleet& hosts, held_tasks held)
      : work_(work), hosts_(hosts), held_(held) {
    asked().machines = hosts.platform(work.usual_folder);
    asked().host_sets.emplace_back();
  }

  situation build() && {
    survey();
    for (std::size_t span = 0; span < work_.spans.size(); ++span) add_units(span);
    for (const auto& link : work_.edges)
      link.kind == store::edge_kind::each ? pair_up(link) : join(link);
    for (const auto& files : work_.stocks) add_stock(files);
    add_throttles();
    seat_gangs();
    return std::move(made_);
  }

 private:
  static constexpr int no_hosts = 0;

  struct job_facts {
    std::int64_t waiting = 0;
    double longest_running = 0;
    std::size_t first_unit = 0;
    std::size_t end_unit = 0;
  };

  scheduler::problem& asked() { return made_.asked; }

  void survey() {
    std::vector<double> known;
    for (const auto& [id, job] : work_.jobs) {
      if (job.work) known.push_back(*job.work);
    }
    std::ranges::sort(known);
    if (!known.empty()) usual_work_ = std::max(known[known.size() / 2], usual_work_);
    for (const auto& span : work_.spans) {
      auto& job = jobs_[span.tasks.job];
      if (span.holder.empty()) job.waiting += span.tasks.hi - span.tasks.lo;
      if (span.state == "running")
        job.longest_running = std::max(job.longest_running, span.elapsed);
    }
    for (const auto& host : asked().machines.hosts) most_units_ += 8 * std::int64_t{host.has.cores};
  }

  // Where no allocation is long enough for a task, it has only the other hosts.
  int host_set_of(int class_id, double least_time) {
    const bool outlasts =
        hosts_.longest_allocation() > 0 && least_time >= hosts_.longest_allocation();
    const auto [set, is_new] =
        sets_.try_emplace({class_id, outlasts}, static_cast<int>(asked().host_sets.size()));
    if (!is_new) return set->second;
    auto allowed = hosts_.hosts_for(work_.classes.at(class_id)).hosts;
    if (outlasts)
      std::erase_if(allowed, [&](int host) { return hosts_.hosts()[host].time_left.has_value(); });
    asked().host_sets.push_back(std::move(allowed));
    return set->second;
  }

  void add_units(std::size_t place) {
    const auto& span = work_.spans[place];
    const auto& job = work_.jobs.at(span.tasks.job);
    const auto& asks = work_.classes.at(span.class_id);
    auto& facts = jobs_[span.tasks.job];
    if (facts.end_unit == 0) facts.first_unit = made_.units.size();

    scheduler::task one{job.work.value_or(std::max(usual_work_, facts.longest_running)),
                        capacity_of(asks.needs), span.priority,
                        host_set_of(span.class_id, std::max(job.least_time, span.lasted))};
    const bool is_held = span.state == "held" || span.state == "suspended";
    if (is_held && held_ == held_tasks::wait && span.holder.empty()) one.host_set = no_hosts;
    if (span.state != "reserved" && !asks.is_of_errands())
      one.running_on = hosts_.place_of(span.holder);
    if (span.state == "suspended" && one.running_on != none) {
      auto& has = asked().machines.hosts[std::exchange(one.running_on, none)].has;
      has.add(one.needs, -static_cast<int>(span.tasks.hi - span.tasks.lo));
      has = {std::max(has.cores, 0), std::max<std::int64_t>(has.memory, 0), std::max(has.gpus, 0)};
      one.host_set = no_hosts;
    }
    one.elapsed = one.running_on == none ? 0 : span.elapsed;
    one.planned_host = hosts_.place_of(span.planned_host);
    one.planned_start = span.planned_start.value_or(0);
    one.planned_finish = span.planned_finish;

    const auto bundle =
        one.running_on != none || job.gang_size > 0
            ? 1
            : std::max<std::int64_t>((facts.waiting + most_units_ - 1) / most_units_, 1);
    one.may_be_cut = job.has_checkpoints || !job.work || bundle > 1;
    const bool gains = bundle == 1 && job.work.value_or(0) >= shortest_worth_a_host;
    for (auto lo = span.tasks.lo; lo < span.tasks.hi; lo += bundle) {
      const auto hi = std::min(lo + bundle, span.tasks.hi);
      made_.units.push_back({{span.tasks.job, lo, hi}, place, gains});
      asked().tasks.push_back(one);
      asked().tasks.back().work *= static_cast<double>(hi - lo);
    }
    facts.end_unit = made_.units.size();
  }

  [[nodiscard]] std::vector<int> units_in(const store::task_range& range) const {
    const auto job = jobs_.find(range.job);
    if (job == jobs_.end()) return {};
    const auto begin = made_.units.begin();
    const auto end = begin + static_cast<std::ptrdiff_t>(job->second.end_unit);
    auto unit = std::partition_point(begin + static_cast<std::ptrdiff_t>(job->second.first_unit),
                                     end, [&](const auto& u) { return u.tasks.hi <= range.lo; });
    std::vector<int> found;
    for (; unit != end && unit->tasks.lo < range.hi; ++unit)
      found.push_back(static_cast<int>(unit - begin));
    return found;
  }

  [[nodiscard]] std::vector<int> waiting_in(const store::task_range& range) {
    auto found = units_in(range);
    std::erase_if(found, [&](int unit) { return asked().tasks[unit].running_on != none; });
    return found;
  }

  [[nodiscard]] std::int64_t bytes_for(const store::edge& link, std::int64_t tasks) const {
    if (link.kind == store::edge_kind::any) return 0;
    const auto each =
        static_cast<double>(link.bytes.value_or(work_.jobs.at(link.parent.job).bytes));
    return static_cast<std::int64_t>(std::min(each * static_cast<double>(tasks), 1e18));
  }

  void add_edge(int parent, int child, std::int64_t bytes) {
    asked().edges.push_back({parent, child, bytes});
    for (const auto end : {static_cast<std::size_t>(parent), static_cast<std::size_t>(child)}) {
      if (end >= made_.units.size()) continue;
      made_.units[end].is_in_a_graph = true;
      made_.units[end].gains_from_a_host |= bytes >= smallest_worth_a_host;
    }
  }

  void join(const store::edge& link) {
    const auto parents = units_in(link.parent);
    const auto children = waiting_in({link.child, 0, INT64_MAX});
    if (parents.size() > 1 && children.size() > 1 &&
        parents.size() * children.size() > most_edges_between_two) {
      const int point = static_cast<int>(asked().tasks.size());
      asked().tasks.push_back({0, {0, 0, 0}});
      for (const int parent : parents) add_edge(parent, point, 0);
      for (const int child : children) add_edge(point, child, 0);
      return;
    }
    for (const int parent : parents) {
      const auto& tasks = made_.units[parent].tasks;
      for (const int child : children)
        add_edge(parent, child, bytes_for(link, tasks.hi - tasks.lo));
    }
  }

  void pair_up(const store::edge& link) {
    for (const int parent : units_in(link.parent)) {
      const auto lo = std::max(made_.units[parent].tasks.lo, link.parent.lo) + link.shift;
      const auto hi = std::min(made_.units[parent].tasks.hi, link.parent.hi) + link.shift;
      for (const int child : waiting_in({link.child, lo, hi})) {
        const auto& tasks = made_.units[child].tasks;
        add_edge(parent, child, bytes_for(link, std::min(hi, tasks.hi) - std::max(lo, tasks.lo)));
      }
    }
  }

  void add_stock(const workload::stock& files) {
    const auto [place, is_new] =
        stocks_.try_emplace({files.listing, files.bytes}, asked().stocks.size());
    if (is_new) {
      asked().stocks.push_back({files.bytes, {}, {}});
      for (const auto& holder : files.holders) {
        if (const int host = hosts_.place_of(holder); host != none)
          asked().stocks.back().copies.push_back({host, 0});
      }
    }
    auto& stock = asked().stocks[place->second];
    if (stock.copies.empty()) return;
    for (const int reader : waiting_in(files.readers)) {
      stock.readers.push_back(reader);
      made_.units[reader].gains_from_a_host |= files.bytes >= smallest_worth_a_host;
      note_staging(stock, reader, files.age);
    }
  }

  // A task's host has been fetching the files since they were made, or since it became its host.
  void note_staging(scheduler::stock& stock, int reader, double age) {
    const int host = hosts_.place_of(work_.spans[made_.units[reader].span].lane);
    if (host == none || std::ranges::count(stock.copies, host, &scheduler::stock::copy::host) > 0)
      return;
    const double whole = asked().machines.between(stock.copies[0].host, host).time_for(stock.bytes);
    stock.copies.push_back(
        {host, std::max(whole - age,
                        std::clamp(asked().tasks[reader].planned_start, whole / 10, whole))});
  }

  // Each task of a throttled array waits for the one that is so many places before it.
  void add_throttles() {
    for (const auto& [id, facts] : jobs_) {
      const auto most = static_cast<std::size_t>(work_.jobs.at(id).throttle);
      for (auto unit = facts.first_unit + most; most > 0 && unit < facts.end_unit; ++unit) {
        made_.units[unit].gains_from_a_host = false;
        if (asked().tasks[unit].running_on == none)
          asked().edges.push_back({static_cast<int>(unit - most), static_cast<int>(unit), 0});
      }
    }
  }

  void seat_gangs() {
    constexpr int most = 64;
    std::map<job_id, std::vector<std::size_t>> gangs;
    for (std::size_t unit = 0; unit < made_.units.size(); ++unit) {
      const auto& job = work_.jobs.at(made_.units[unit].tasks.job);
      const auto& task = asked().tasks[unit];
      if (job.gang_size > 0 && task.running_on == none && task.host_set != no_hosts)
        gangs[job.leader].push_back(unit);
    }
    if (gangs.empty()) return;
    const auto room = vacancies(work_, hosts_);
    const auto machines = hosts_.platform();
    const int first_set = static_cast<int>(asked().host_sets.size());
    for (std::size_t host = 0; host < room.size(); ++host)
      asked().host_sets.push_back({static_cast<int>(host)});
    int number = 0;
    for (const auto& [leader, units] : gangs) {
      if (number == most) break;
      const auto seats = seating_for(leader, work_, hosts_, machines, room);
      for (const auto unit : units) {
        auto& task = asked().tasks[unit];
        task.host_set = no_hosts;
        if (!seats) continue;
        const auto& tasks = made_.units[unit].tasks;
        const int host = seats->hosts.at(
            static_cast<std::size_t>(work_.jobs.at(tasks.job).first_index + tasks.lo));
        task.host_set = first_set + host;
        task.gang = number;
        if (work_.jobs.at(tasks.job).work) task.work = seats->duration * machines.hosts[host].speed;
      }
      ++number;
    }
  }

  const workload& work_;
  const fleet& hosts_;
  held_tasks held_;
  situation made_;
  std::map<job_id, job_facts> jobs_;
  std::map<std::pair<int, bool>, int> sets_;
  std::map<std::pair<std::int64_t, std::int64_t>, std::size_t> stocks_;
  double usual_work_ = 1;          // for a task of which nothing is known
  std::int64_t most_units_ = 256;  // of one job
};

}  // namespace

situation situation_of(const workload& work, const fleet& hosts, held_tasks held) {
  return builder(work, hosts, held).build();
}

}  // namespace faust::planning
