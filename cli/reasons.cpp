#include "cli/reasons.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "advert/hosts.hpp"
#include "cli/ready_reasons.hpp"
#include "cli/terminal.hpp"
#include "cli/wording.hpp"
#include "framework/deploy/local_agent.hpp"
#include "framework/formats/text.hpp"

namespace faust::cli {
namespace {

std::vector<store::host_record> current_hosts(store::client& store) {
  auto hosts = store::read_hosts(store);
  const auto dead = dead_local_host(store);
  for (auto& host : hosts) {
    if (host.name == dead) host.state = "down";
  }
  return hosts;
}

std::string explain_blocked(store::client& store, store::job_id job) {
  constexpr std::size_t most_named = 8;
  auto parents = store::read_parents(store, job);
  std::erase_if(parents, [](const auto& parent) { return parent.met; });
  std::vector<std::string> named;
  for (std::size_t n = 0; n < std::min(parents.size(), most_named); ++n) {
    const auto state = job::summary_of(
        job::count(store, job::select(store, {}, {std::to_string(parents[n].leader)})));
    named.push_back(fmt::format("{}job {} ({})",
                                parents[n].kind == "each" ? "the matching task of " : "",
                                parents[n].leader, job::to_string(state)));
  }
  if (parents.size() > most_named)
    named.push_back(fmt::format("{} more", parents.size() - most_named));
  return "waiting for " + formats::joined(named, ", ");
}

reason explain(store::client& store, const job::selected& some, const store::condition& tasks,
               const std::vector<store::host_record>& hosts) {
  const auto id = some.row->leader;
  reason why{tasks.state, tasks.state, "", tasks.tasks, false};
  if (tasks.why) {
    const auto only = some.size() == 1
                          ? store::read_tasks(store, some.range(), 1, store::task_filter::all)
                          : std::vector<store::task_record>{};
    why.code = store::name_of(*tasks.why);
    why.text = only.empty() ? cause_text(*tasks.why, std::nullopt, "", tasks.failed_parent)
                            : cause_text(only[0]);
  } else if (tasks.state == "running") {
    const auto is_silent = [&](const auto& host) {
      return host.name == tasks.host && (host.state == "down" || host.state == "lost");
    };
    why.text = "on " + tasks.host +
               (std::any_of(hosts.begin(), hosts.end(), is_silent)
                    ? ", whose agent is gone; it is queued again once an agent is up (`faust up`)"
                    : "");
  } else if (tasks.state == "held" || tasks.state == "suspended") {
    why.text = fmt::format("until `faust {} {}`", tasks.state == "held" ? "release" : "resume", id);
    why.needs_user = true;
  } else {
    why.state = "pending";
    if (tasks.state == "ready") explain_ready(store, *some.row, tasks, hosts, why);
    if (tasks.state == "blocked")
      why.text = explain_blocked(store, some.row->id) + planned_text(tasks);
    if (tasks.state == "throttled")
      why.text = fmt::format("waiting, as the array runs at most {} at once", some.row->throttle);
    if (tasks.state == "reserved") why.text = "next in line on " + tasks.host;
  }
  return why;
}

}  // namespace

std::optional<std::string> dead_local_host(store::client& store) {
  const deploy::local_agent agent(store.where());
  return agent.pid() ? std::nullopt : agent.host();
}

std::vector<reason> reasons_for(store::client& store, const job::selection& tasks) {
  const auto hosts = current_hosts(store);
  std::vector<reason> reasons;
  for (const auto& some : tasks) {
    for (const auto& condition : store::read_conditions(store, some.range())) {
      auto why = explain(store, some, condition, hosts);
      const auto same = std::find_if(reasons.begin(), reasons.end(),
                                     [&](const reason& other) { return other.text == why.text; });
      if (same == reasons.end()) {
        reasons.push_back(std::move(why));
      } else {
        same->tasks += why.tasks;
      }
    }
  }
  return reasons;
}

void warn_if_stuck(store::client& store, const job::selection& tasks, std::set<std::string>& told) {
  constexpr std::size_t most_rows = 20;
  for (const auto& one : job::by_job(
           {tasks.begin(),
            tasks.begin() + static_cast<std::ptrdiff_t>(std::min(tasks.size(), most_rows))})) {
    for (const auto& why : reasons_for(store, one)) {
      if (why.needs_user && told.insert(selector_of(one) + why.code).second)
        tell(fmt::format("job {} is {}: {}", selector_of(one), why.state, why.text));
    }
  }
}

}  // namespace faust::cli
