#include "cli/reasons.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "advert/calls.hpp"
#include "advert/hosts.hpp"
#include "cli/ready_reasons.hpp"
#include "cli/terminal.hpp"
#include "cli/wording.hpp"
#include "framework/deploy/local_agent.hpp"
#include "framework/formats/text.hpp"
#include "framework/job/progress.hpp"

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

// A step waits for the job that it has submitted, so it waits for what that does.
void explain_step(store::client& store, store::job_id job, reason& why) {
  for (const auto& inner : reasons_for(store, job::select(store, {}, {std::to_string(job)}))) {
    if (job::has_ended(job::state_named(inner.state))) continue;
    why = {inner.state, inner.code, fmt::format("job {}: {}", job, inner.text), why.tasks,
           inner.needs_user};
    if (inner.state == "running") return;
  }
}

void explain_blocked(store::client& store, const store::job_record& row,
                     const store::condition& tasks, reason& why) {
  constexpr std::size_t most_named = 8;
  auto parents = store::read_parents(store, row.id);
  std::erase_if(parents, [](const auto& parent) { return parent.met; });
  std::vector<std::string> named;
  for (std::size_t n = 0; n < std::min(parents.size(), most_named); ++n) {
    if (parents[n].leader == row.leader) {
      named.push_back("node " + parents[n].node);
      continue;
    }
    const auto state = job::summary_of(
        job::count(store, job::select(store, {}, {std::to_string(parents[n].leader)})));
    named.push_back(fmt::format("{}job {} ({})",
                                parents[n].kind == "each" ? "the matching task of " : "",
                                parents[n].leader, job::to_string(state)));
  }
  if (parents.size() > most_named)
    named.push_back(fmt::format("{} more", parents.size() - most_named));
  why.text = "waiting for " + formats::joined(named, ", ") + planned_text(tasks);
  if (row.is_step() && parents.size() == 1 && parents[0].leader > row.id)
    explain_step(store, parents[0].leader, why);
}

std::string running_text(const std::string& name, const std::vector<store::host_record>& hosts) {
  auto text = "on " + name;
  const auto host = std::ranges::find(hosts, name, &store::host_record::name);
  if (host == hosts.end()) return text;
  if (host->state == "down" || host->state == "lost")
    text += ", whose agent is gone; it is queued again once an agent is up (`faust up`)";
  if (host->monitor.contains("frozen"))
    text += ", whose owner's policy has frozen tasks until the host is free again";
  return text;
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
                            : cause_text(*some.row, only[0]);
  } else if (tasks.state == "running") {
    why.text = running_text(tasks.host, hosts);
  } else if (tasks.state == "held" || tasks.state == "suspended") {
    why.text = fmt::format("until `faust {} {}`", tasks.state == "held" ? "release" : "resume", id);
    if (!tasks.hold_reason.empty()) why.text += ", as " + formats::printable(tasks.hold_reason);
    why.needs_user = true;
  } else {
    why.state = "pending";
    if (tasks.state == "ready") explain_ready(store, *some.row, tasks, hosts, why);
    if (tasks.state == "blocked") explain_blocked(store, *some.row, tasks, why);
    if (tasks.state == "throttled") {
      why.text =
          some.row->throttle == 0
              ? "waiting for its turn under MAXJOBS"
              : fmt::format("waiting, as the array runs at most {} at once", some.row->throttle);
    }
    if (tasks.state == "reserved") why.text = "next in line on " + tasks.host;
  }
  return why;
}

// A DAG may have a million nodes, so only the first few in each state are told of one by one.
std::vector<reason> reasons_for_nodes(store::client& store, const job::selection& tasks,
                                      const std::vector<store::host_record>& hosts) {
  constexpr std::int64_t most_named = 10;
  const auto states = store::count_tasks(store, job::ranges_of(tasks));
  std::vector<reason> reasons;
  std::map<std::string, std::int64_t> seen;
  const auto is_named = [](const std::string& state) {
    return state != "done" && state != "canceled";
  };
  for (std::size_t n = 0; n < tasks.size(); ++n) {
    if (states[n].empty() || tasks[n].row->is_overseer()) continue;
    const auto& state = states[n].begin()->first;
    if (++seen[state] > most_named || !is_named(state)) continue;
    for (const auto& condition : store::read_conditions(store, tasks[n].range())) {
      auto& why = reasons.emplace_back(explain(store, tasks[n], condition, hosts));
      why.text = fmt::format("node {}: {}", tasks[n].row->name, why.text);
    }
  }
  for (const auto& [state, count] : seen) {
    const auto rest = is_named(state) ? count - most_named : count;
    const auto* text = state == "done"       ? "success"
                       : state == "canceled" ? "the DAG was stopped, or a node before them failed"
                                             : "`faust ls --tasks` lists these other nodes";
    if (rest > 0)
      reasons.push_back({state, state == "done" ? "success" : state, text, rest, false});
  }
  return reasons;
}

std::vector<job::selection> first_jobs_of(const job::selection& tasks) {
  constexpr std::size_t most_rows = 20;
  return job::by_job({tasks.begin(), tasks.begin() + static_cast<std::ptrdiff_t>(
                                                         std::min(tasks.size(), most_rows))});
}

// Tasks that wait for something else are judged as if they were ready.
std::optional<std::string> misfit_in(store::client& store, const job::selection& tasks,
                                     const std::vector<store::host_record>& hosts) {
  for (const auto& some : tasks) {
    for (const auto& condition : store::read_conditions(store, some.range())) {
      const auto waiting = {"ready", "blocked", "held", "throttled"};
      if (some.row->is_overseer() || std::ranges::count(waiting, condition.state) == 0) continue;
      reason why;
      explain_ready(store, *some.row, condition, hosts, why);
      if (why.code != "fits_no_host") continue;
      const auto node = node_name_of(*some.row);
      return node.empty() ? why.text : fmt::format("(node {}) {}", node, why.text);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> dead_local_host(store::client& store) {
  const deploy::local_agent agent(store.where());
  return agent.pid() ? std::nullopt : agent.host();
}

std::vector<reason> reasons_for(store::client& store, const job::selection& tasks) {
  const auto hosts = current_hosts(store);
  const bool are_nodes = tasks.size() > 1 && !node_name_of(*tasks.back().row).empty();
  auto reasons = are_nodes ? reasons_for_nodes(store, tasks, hosts) : std::vector<reason>();
  for (const auto& some : tasks) {
    if (are_nodes && !some.row->is_overseer()) break;
    for (const auto& condition : store::read_conditions(store, some.range())) {
      if (some.row->is_overseer() && (condition.state == "blocked" || condition.state == "held"))
        continue;
      auto why = explain(store, some, condition, hosts);
      if (some.row->is_overseer() && !why.needs_user && why.code != "output_failed") continue;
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

job::selection with_calls(store::client& store, const job::selection& tasks) {
  constexpr int most = 20;
  auto all = tasks;
  if (tasks.size() != 1 || !tasks[0].row->function || tasks[0].size() != 1) return all;
  for (const auto& branch : store::read_branches(store, tasks[0].range(), most).first) {
    const auto call = job::select(store, std::nullopt, {std::to_string(branch.job)});
    if (!job::has_ended(job::summary_of(job::count(store, call))))
      all.insert(all.end(), call.begin(), call.end());
  }
  return all;
}

void warn_if_stuck(store::client& store, const job::selection& tasks, std::set<std::string>& told) {
  for (const auto& one : first_jobs_of(tasks)) {
    for (const auto& why : reasons_for(store, one)) {
      if (why.needs_user && told.insert(selector_of(one) + why.code).second)
        tell(fmt::format("job {} is {}: {}", selector_of(one), why.state, why.text));
    }
  }
}

void warn_if_unfit(store::client& store, const job::selection& tasks) try {
  flush_output();
  const auto hosts = current_hosts(store);
  for (const auto& one : first_jobs_of(tasks)) {
    if (const auto text = misfit_in(store, one, hosts))
      tell(fmt::format("job {} {}", selector_of(one), *text));
  }
} catch (const store_unreachable&) {
  // What the user asked for has been done, and must not seem to have failed.
}

}  // namespace faust::cli
