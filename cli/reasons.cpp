#include "cli/reasons.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "advert/hosts.hpp"
#include "cli/terminal.hpp"
#include "cli/wording.hpp"
#include "framework/deploy/local_agent.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::cli {
namespace {

// What the host lacks, even when it is idle.
std::vector<std::string> shortfalls(const store::amounts& needs, store::amounts has) {
  std::vector<std::string> lacks;
  if (needs.cores > has.cores) lacks.push_back(formats::counted(has.cores, "core"));
  if (needs.memory > has.memory) lacks.push_back(formats::format_size(has.memory) + " of memory");
  if (needs.gpus > has.gpus) lacks.push_back(formats::counted(has.gpus, "GPU"));
  for (const auto& [name, amount] : needs.resources) {
    if (amount > has.resources[name])
      lacks.push_back(fmt::format("{}={}", formats::printable(name), has.resources[name]));
  }
  return lacks;
}

std::vector<store::host_record> current_hosts(store::client& store) {
  auto hosts = store::read_hosts(store);
  const auto dead = dead_local_host(store);
  for (auto& host : hosts) {
    if (host.name == dead) host.state = "down";
  }
  return hosts;
}

void explain_ready(const store::condition& tasks, const std::vector<store::host_record>& hosts,
                   reason& why) {
  constexpr std::size_t most_named = 5;
  std::vector<std::string> small;
  std::vector<std::string> absent;
  for (const auto& host : hosts) {
    if (!host.is_among(tasks.hosts)) continue;
    const bool is_measured = !host.machine.empty();
    const auto lacks =
        is_measured ? shortfalls(tasks.needs, host.capacity) : std::vector<std::string>();
    if (lacks.empty() && host.state == "up") {
      why.code = "queued";
      why.text = fmt::format("waiting for {} to be free, with {} ahead", needs_text(tasks.needs),
                             formats::counted(tasks.ahead, "task"));
      return;
    }
    auto& list = lacks.empty() ? absent : small;
    if (list.size() < most_named)
      list.push_back(lacks.empty() ? host.name + " is " + host.state
                                   : host.name + " has " + formats::joined(lacks, ", "));
  }
  why.needs_user = true;
  if (absent.empty() && small.empty() && !tasks.hosts.empty()) {
    why.code = "fits_no_host";
    why.text = fmt::format(
        "it is only for {}, and there is no such host; add it, or `faust edit --on` another",
        formats::joined(tasks.hosts, ", "));
  } else if (absent.empty() && !small.empty()) {
    why.code = "fits_no_host";
    why.text = fmt::format(
        "fits no host: it needs {}, and {}. Ask for less with `faust edit`, or offer more with "
        "`faust up`",
        needs_text(tasks.needs), formats::joined(small, "; "));
  } else {
    why.code = "no_agent";
    why.text = fmt::format(
        "no agent takes work{}; `faust up` starts them, and `faust host ls` says why one is not up",
        absent.empty() ? "" : " (" + formats::joined(absent, "; ") + ")");
  }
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
    if (tasks.state == "ready") explain_ready(tasks, hosts, why);
    if (tasks.state == "blocked") why.text = explain_blocked(store, some.row->id);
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

void warn_if_stuck(store::client& store, const job::selection& tasks) {
  constexpr std::size_t most_rows = 20;
  for (const auto& one : job::by_job(
           {tasks.begin(),
            tasks.begin() + static_cast<std::ptrdiff_t>(std::min(tasks.size(), most_rows))})) {
    for (const auto& why : reasons_for(store, one)) {
      if (why.needs_user)
        tell(fmt::format("job {} is {}: {}", selector_of(one), why.state, why.text));
    }
  }
}

}  // namespace faust::cli
