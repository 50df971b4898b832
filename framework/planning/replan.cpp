#include "framework/planning/replan.hpp"

#include <algorithm>

#include "framework/planning/situation.hpp"
#include "framework/scheduler/directions.hpp"
#include "framework/scheduler/ranks.hpp"

namespace faust::planning {
namespace {

using scheduler::none;
using store::workload;
using seconds = std::chrono::duration<double>;

// Times further down a plan are not worth writing again.
constexpr std::size_t most_rewritten = 2000;
constexpr double pause_with_no_plan = 5;

bool waits(const workload::span& span) {
  return span.holder.empty() && span.state != "held" && span.state != "suspended";
}

/// One look at the store.
class round {
 public:
  explicit round(store::client& store)
      : store_(store),
        hosts_(store, fleet::scope::with_prospects),
        work_(store::read_workload(store, store::workload_scope::all)),
        now_(situation_of(work_, hosts_, held_tasks::wait)) {
    for (std::size_t unit = 0; unit < now_.units.size(); ++unit)
      chooses_hosts_ = chooses_hosts_ || is_directed(unit);
  }

  [[nodiscard]] bool has_work() const {
    bool can_go_on = false;
    bool gains = false;
    for (std::size_t n = 0; n < now_.units.size(); ++n) {
      const auto& unit = now_.units[n];
      const auto& span = work_.spans[unit.span];
      can_go_on = can_go_on || span.state == "running" ||
                  (span.state == "ready" &&
                   std::ranges::any_of(now_.asked.host_sets[now_.asked.tasks[n].host_set],
                                       [&](int host) { return hosts_.opens_at(host) == 0; }));
      gains = gains || (waits(span) && (has_rank(unit) || unit.gains_from_a_host));
    }
    return can_go_on && gains;
  }

  [[nodiscard]] bool is_outdated() const {
    return work_.basis != hosts_.basis() || std::ranges::any_of(work_.spans, [](const auto& span) {
             return waits(span) && !span.planned_start;
           });
  }

  [[nodiscard]] bool is_due() const {
    return is_outdated() || (chooses_hosts_ ? scheduler::has_strayed(now_.asked, work_.plan_age)
                                            : work_.plan_age > pause_with_no_plan);
  }

  [[nodiscard]] double pause() const {
    if (!chooses_hosts_) return pause_with_no_plan;
    double remaining = planned_.makespan;
    for (const auto& span : work_.spans) remaining = std::max(remaining, span.planned_finish);
    return scheduler::pause_between_looks(remaining);
  }

  void plan(bool from_application) {
    paths_ = scheduler::remaining_paths(now_.asked);
    if (chooses_hosts_) {
      planned_ = scheduler::make_plan(now_.asked, from_application || is_outdated()
                                                      ? effort_for(now_.asked)
                                                      : scheduler::effort_to_replan());
      directions_ = scheduler::directions_for(now_.asked, planned_);
    }
    const bool is_whole = store::direct(store_, changes());
    store::note_plan(store_, is_whole ? std::optional(hosts_.basis()) : std::nullopt,
                     seconds(store::clock::now() - began_).count(), from_application);
  }

 private:
  [[nodiscard]] bool has_rank(const situation::unit& unit) const {
    return unit.is_in_a_graph || work_.jobs.at(unit.tasks.job).has_walltime;
  }

  // Gangs are seated when they are ready, a job's `rank` is the user's own choice of host, and the
  // scheduler does not count named resources.
  [[nodiscard]] bool is_directed(std::size_t unit) const {
    const auto& span = work_.spans[now_.units[unit].span];
    const auto& asks = work_.classes.at(span.class_id);
    return working_hosts_ > 1 && now_.units[unit].gains_from_a_host && waits(span) &&
           work_.jobs.at(span.tasks.job).gang_size == 0 && asks.preference.empty() &&
           asks.needs.resources.empty() && !asks.is_for_batch_jobs() && !asks.is_of_errands() &&
           !asks.is_nice;
  }

  [[nodiscard]] const std::string& name_of(int host) const { return hosts_.hosts()[host].name; }

  [[nodiscard]] store::direction direction_for(std::size_t unit) const {
    store::direction told;
    told.tasks = now_.units[unit].tasks;
    // Tasks of which nothing is known keep the order of their submission.
    if (has_rank(now_.units[unit]) && work_.jobs.at(told.tasks.job).work)
      told.rank = job_paths_.at(told.tasks.job);
    if (!chooses_hosts_ || planned_.slots[unit].host == none) return told;
    const auto& slot = planned_.slots[unit];
    told.host = name_of(slot.host);
    told.start = slot.start;
    told.finish = slot.finish;
    // No task waits for a node that may never come.
    const auto& machine = now_.asked.machines.hosts[slot.host];
    if (!is_directed(unit) || machine.opens_at > 0 || slot.start >= machine.closes_at) return told;
    const auto& given = directions_[unit];
    told.lane = told.host;
    told.rank = given.rank;
    if (given.not_before > 0) told.not_before = given.not_before;
    told.open_at = given.open_at;
    for (const int helper : given.helpers) {
      if (hosts_.opens_at(helper) == 0) told.helpers.push_back(name_of(helper));
    }
    return told;
  }

  // An array's tasks share the longest path of one of them, so that they start in order.
  void rank_jobs() {
    for (std::size_t unit = 0; unit < now_.units.size(); ++unit) {
      const auto& tasks = now_.units[unit].tasks;
      const double own = now_.asked.tasks[unit].work;
      auto& path = job_paths_[tasks.job];
      path = std::max(path, paths_[unit] - own + own / static_cast<double>(tasks.hi - tasks.lo));
    }
  }

  // The soonest first, as agents act on each at once.
  std::vector<store::direction> changes() {
    rank_jobs();
    std::vector<std::pair<store::direction, bool>> all;
    for (std::size_t unit = 0; unit < now_.units.size(); ++unit) {
      const auto& span = work_.spans[now_.units[unit].span];
      if (span.state == "reserved" || (!span.holder.empty() && !chooses_hosts_)) continue;
      auto told = direction_for(unit);
      if (told.lane.empty()) {
        if (told.tasks.lo > span.tasks.lo && all.back().first.lane.empty()) {
          all.back().first.tasks.hi = told.tasks.hi;
          continue;
        }
      }
      const bool differs =
          told.lane != span.lane || !span.planned_start ||
          (!chooses_hosts_ && std::abs(told.rank.value_or(span.rank) - span.rank) > span.rank / 10);
      all.emplace_back(std::move(told), differs);
    }
    std::ranges::stable_sort(all, {}, [](const auto& one) { return one.first.start; });
    std::vector<store::direction> due;
    for (std::size_t n = 0; n < all.size(); ++n) {
      if (all[n].second || (chooses_hosts_ && n < most_rewritten))
        due.push_back(std::move(all[n].first));
    }
    return due;
  }

  store::client& store_;
  store::clock::time_point began_ = store::clock::now();
  fleet hosts_;
  int working_hosts_ = hosts_.working_hosts();
  workload work_;
  situation now_;
  bool chooses_hosts_ = false;
  scheduler::plan planned_;
  std::vector<scheduler::direction> directions_;
  std::vector<double> paths_;
  std::map<store::job_id, double> job_paths_;
};

}  // namespace

scheduler::effort effort_for(const scheduler::problem& asked) {
  const auto fresh = std::ranges::count_if(asked.tasks, [](const auto& task) {
    return task.planned_host == none && task.running_on == none;
  });
  return 4 * fresh > std::ssize(asked.tasks) ? scheduler::effort() : scheduler::effort_to_replan();
}

std::optional<seconds> replan(store::client& store) {
  round look(store);
  if (!look.has_work()) return std::nullopt;
  if (look.is_due()) look.plan(false);
  return seconds(look.pause());
}

void plan_if_awaited(store::client& store) {
  try {
    if (store::plan_is_awaited(store)) round(store).plan(true);
  } catch (const error&) {
    return;
  }
}

}  // namespace faust::planning
