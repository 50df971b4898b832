#include "cli/ready_reasons.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "advert/users.hpp"
#include "cli/pool_reasons.hpp"
#include "cli/wording.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"
#include "framework/planning/matching.hpp"
#include "framework/planning/seating.hpp"

namespace faust::cli {
namespace {

using formats::some_of;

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

// The values that a clause looks at, which are what the user has to compare it with.
std::string values_in(const planning::objection& found, const classad::ad& my,
                      const classad::ad& target) {
  if (!found.result.reason().empty()) return formats::printable(found.result.reason(), 200);
  std::vector<std::string> values;
  for (const auto& name : found.clause.references()) {
    const auto* definition = target.find(name) != nullptr ? target.find(name) : my.find(name);
    if (definition != nullptr) {
      values.push_back(formats::printable(name + " = " + definition->text(), 80));
      continue;
    }
    const auto known = target.names();
    auto hint = formats::spelling_hint(name, {known.begin(), known.end()});
    values.push_back(formats::printable(name, 80) + " is undefined" + hint);
  }
  return some_of(values, ", ");
}

/// The hosts that the tasks cannot run on, by what stands against it.
struct obstacles {
  std::vector<std::string> open;
  std::vector<std::string> small;
  std::vector<std::string> absent;
  std::vector<std::string> brief;
  std::map<std::string, std::vector<std::string>> clauses;
  bool waits_for_owner = false;

  bool objects(const std::string& whose, const classad::ad& my, const classad::ad& target,
               const std::string& host) {
    const auto found = planning::objection_of(my, target);
    if (!found) return false;
    const auto values = values_in(*found, my, target);
    clauses[fmt::format("{} `{}`", whose, formats::printable(found->clause.text(), 200))].push_back(
        values.empty() ? host : fmt::format("{} ({})", host, values));
    return true;
  }

  obstacles(const store::condition& tasks, const std::vector<store::host_record>& hosts) {
    const auto& asks = tasks.asks;
    const auto job = planning::job_ad(asks);
    for (const auto& host : hosts) {
      const bool runs_nothing = host.state == "up" && host.capacity.cores == 0;
      if (!host.is_among(asks.hosts) || (runs_nothing && asks.hosts.empty() && hosts.size() > 1))
        continue;
      if (!host.machine.empty()) {
        if (const auto lacks = shortfalls(asks.needs, host.capacity); !lacks.empty()) {
          small.push_back(host.name + " has " + formats::joined(lacks, ", "));
          continue;
        }
        if (!planning::seems_to_see(host, asks.folder)) {
          clauses[fmt::format("its folder {}, which no file transfer replaces,",
                              formats::printable(asks.folder.path))]
              .push_back(host.name);
          continue;
        }
        if (asks.gang_size > 0 && planning::may_vacate(host)) {
          clauses["a policy to suspend or vacate, which no gang can bear,"].push_back(host.name);
          continue;
        }
        const auto machine = planning::machine_ad(host);
        if (objects("its requirement", job, machine, host.name) ||
            objects("the host's requirement", machine, job, host.name)) {
          waits_for_owner |=
              host.monitor.contains("task_load") && !planning::objection_of(job, machine);
          continue;
        }
      }
      if (host.time_left && *host.time_left <= tasks.least_time) {
        brief.push_back(fmt::format("{} has {}", host.name,
                                    formats::format_duration(std::max(*host.time_left, 0.0))));
        continue;
      }
      host.state == "up" ? open.push_back(host.name)
                         : absent.push_back(host.name + " is " + host.state);
    }
  }

  [[nodiscard]] std::vector<std::string> ruled_out() const {
    std::vector<std::string> parts;
    parts.reserve(clauses.size());
    for (const auto& [clause, names] : clauses)
      parts.push_back(clause + " rules out " + some_of(names, ", "));
    return parts;
  }
};

std::string lack_of_time(const store::job_record& row, const store::condition& tasks,
                         const obstacles& found) {
  const auto* way_out =
      !row.checkpoints.empty()
          ? (tasks.was_cut_short ? "It saved no new --checkpoint in that time; check the path"
                                 : "Shorten its --signal")
      : tasks.was_cut_short
          ? "It was cut off after so long; submit it with --checkpoint"
          : "Lower its estimate with `faust edit`, or submit it with --checkpoint";
  return fmt::format("it needs {} at a stretch, and {}. {}, or give a pool a longer -t",
                     formats::format_duration(tasks.least_time), some_of(found.brief, "; "),
                     way_out);
}

void explain_no_host(const store::job_record& row, const store::condition& tasks,
                     const obstacles& found, reason& why) {
  const auto& asks = tasks.asks;
  why.needs_user = true;
  why.code = "fits_no_host";
  auto parts = found.ruled_out();
  if (found.waits_for_owner) {
    why.code = "owner";
    why.text = "waiting for a host's owner to leave it free: " + some_of(parts, "; ");
  } else if (!found.brief.empty()) {
    why.text = "fits no host: " + lack_of_time(row, tasks, found);
  } else if (!found.absent.empty() ||
             (found.small.empty() && parts.empty() && asks.hosts.empty())) {
    why.code = "no_agent";
    why.text = fmt::format(
        "no agent takes work{}; `faust up` starts them, and `faust host ls` says why one is not up",
        found.absent.empty() ? "" : " (" + some_of(found.absent, "; ") + ")");
  } else if (found.small.empty() && parts.empty()) {
    why.text = fmt::format(
        "it is only for {}, and there is no such host; add it, or `faust edit --on` another",
        formats::joined(asks.hosts, ", "));
  } else {
    if (!found.small.empty())
      parts.insert(parts.begin(), fmt::format("it needs {}, and {}", needs_text(asks.needs),
                                              some_of(found.small, "; ")));
    why.text = fmt::format(
        "fits no host: {}. Ask for less with `faust edit`, or offer more with `faust up`, `host "
        "add` or `pool add`",
        some_of(parts, "; "));
  }
}

void explain_gang(store::client& store, const store::job_record& row, const store::condition& tasks,
                  const obstacles& found, reason& why) {
  why.code = "gang";
  if (!tasks.booked_hosts.empty()) {
    why.text = fmt::format("waiting for room for all {} of its gang, which is being kept on {}",
                           row.gang_size, some_of(tasks.booked_hosts, ", "));
    return;
  }
  const planning::fleet hosts(store);
  const auto work = store::read_workload(store, store::workload_scope::for_seating);
  if (std::ranges::count(work.gangs, row.leader) == 0) {
    why.text = "waiting for the rest of its gang, or for like gangs that are ahead of it";
  } else if (planning::seating_for(row.leader, work, hosts, hosts.platform(),
                                   planning::vacancies(work, hosts))) {
    why.text = fmt::format("waiting for room for all {} of its gang", row.gang_size);
  } else {
    why.code = found.absent.empty() ? "fits_no_host" : "no_agent";
    why.needs_user = true;
    why.text = fmt::format(
        "fits no hosts: its gang needs {} times {} at once, which is more than there is on {}. "
        "Submit a "
        "smaller one, or offer more with `faust up`",
        row.gang_size, needs_text(tasks.asks.needs), some_of(found.open, ", "));
    if (!found.absent.empty()) why.text += " (" + some_of(found.absent, "; ") + ")";
  }
}

void explain_errand(const std::string& home, const std::vector<store::host_record>& hosts,
                    reason& why) {
  const auto host = std::ranges::find(hosts, home, &store::host_record::name);
  why.needs_user = host == hosts.end() || host->state == "down" || host->state == "lost";
  why.code = why.needs_user ? "no_agent" : "queued";
  why.text = fmt::format("waiting for {}, where it was submitted{}", home,
                         why.needs_user ? "; `faust up` there goes on with it" : "");
}

// For tasks that the hosts which are up will not do for.
void add_pools(const pool_outlook& pools, bool has_no_host, reason& why) {
  if (!pools.coming.empty()) {
    why = {why.state, "allocation", "waiting for an allocation: " + some_of(pools.coming, "; "),
           why.tasks, false};
  } else if (!pools.halted.empty()) {
    why.code = "pool_halted";
    why.text = some_of(pools.halted, "; ");
  } else if (!pools.too_few.empty()) {
    why.code = "fits_no_host";
    why.text = has_no_host ? "fits no hosts: " + some_of(pools.too_few, "; ") +
                                 ". Submit a smaller gang, or raise that"
                           : why.text + "; " + some_of(pools.too_few, "; ");
  }
}

}  // namespace

std::string planned_text(const store::condition& tasks) {
  if (tasks.planned_hosts.empty()) return "";
  return fmt::format(
      "; it is planned for {}{}", some_of(tasks.planned_hosts, ", "),
      tasks.planned_in >= 1 ? ", in " + formats::format_duration(tasks.planned_in) : "");
}

void explain_ready(store::client& store, const store::job_record& row,
                   const store::condition& tasks, const std::vector<store::host_record>& hosts,
                   reason& why) {
  if (tasks.asks.is_of_errands()) return explain_errand(tasks.asks.hosts.at(0), hosts, why);
  const auto pools = outlook_for(store, row, tasks, hosts);
  auto candidates = hosts;
  // A node of a pool that is on its way out says nothing of what the pool can bring.
  std::erase_if(candidates,
                [](const auto& host) { return !host.pool.empty() && host.state != "up"; });
  candidates.insert(candidates.end(), pools.unfit_nodes.begin(), pools.unfit_nodes.end());
  const obstacles found(tasks, candidates);
  if (found.open.empty()) {
    explain_no_host(row, tasks, found, why);
    const auto is_open = [](const auto& host) { return host.users.size() > 1; };
    if (std::ranges::none_of(hosts, is_open) &&
        store::read_hosts(store, store::whose_hosts::all_users).size() > hosts.size())
      why.text +=
          "; no other host is shared with you, or you have yet to `faust user trust` its owner";
  } else if (row.gang_size > 0) {
    explain_gang(store, row, tasks, found, why);
  } else {
    why.code = "queued";
    why.text =
        fmt::format("waiting for {} to be free, with {} ahead{}", needs_text(tasks.asks.needs),
                    formats::counted(tasks.ahead, "task"), planned_text(tasks));
    if (std::ranges::any_of(store::read_users(store),
                            [](const auto& user) { return !user.is_you && user.cores > 0; }))
      why.text += "; other users have their shares too, as `faust user ls` shows";
    if (tasks.asks.is_nice) why.text += "; it is nice, so all other tasks go first";
    if (!tasks.booked_hosts.empty())
      why.text += "; it has a reservation on " + some_of(tasks.booked_hosts, ", ");
    if (tasks.kept_for) {
      why.text += fmt::format(
          "; what is free is reserved for job {}, but for tasks whose --estimate ends before that "
          "can start",
          *tasks.kept_for);
    }
  }
  if (why.needs_user) return add_pools(pools, found.open.empty(), why);
  for (const auto& parts : {found.ruled_out(), pools.coming, pools.halted}) {
    for (const auto& part : parts) why.text += "; " + part;
  }
}

}  // namespace faust::cli
