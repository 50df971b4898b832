#include <fmt/core.h>

#include <algorithm>

#include "cli/commands/commands.hpp"
#include "cli/deploying.hpp"
#include "cli/terminal.hpp"
#include "cli/wording.hpp"
#include "framework/batch/system.hpp"
#include "framework/deploy/hosts.hpp"
#include "framework/deploy/local_agent.hpp"
#include "framework/deploy/pools.hpp"
#include "framework/deploy/store_host.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"
#include "hostfiles/address.hpp"
#include "hostfiles/host_file.hpp"

namespace faust::cli {
namespace {

using formats::counted;
using formats::format_duration;

constexpr int most_nodes = 1'000'000;

std::optional<int> count_in(const invocation& line, const std::string& name, int least, int most) {
  const auto count = line.integer(name, least, most);
  return count ? std::optional(static_cast<int>(*count)) : std::nullopt;
}

const batch::system& system_in(const invocation& line) {
  const auto own = line.operands.size() - line.after_dashes.size();
  if (own == 0) throw invalid_input("say which batch system: slurm, pbs or sge");
  const auto& system = batch::system_named(line.operands[0]);
  if (own > 1)
    throw invalid_input(
        "unexpected " + formats::in_quotes(line.operands[1]) +
        "; name the head node with --via, and put the batch system's own options after --");
  return system;
}

store::pool_settings settings_in(const invocation& line) {
  const auto& system = system_in(line);
  store::pool_settings pool;
  pool.name = line.value("--name").value_or("");
  if (line.has("--name"))
    invocation::blame("--name", [&] { hostfiles::check_name(pool.name, "pool"); });
  pool.system = system.name();
  pool.partition = line.value("--partition").value_or("");
  pool.arguments = line.after_dashes;
  if (!system.check(pool.arguments).empty() && !pool.partition.empty())
    throw invalid_input("the partition is named both before and after the --; keep one");
  pool.walltime = line.duration("--time-limit").value_or(pool.walltime);
  invocation::blame("--time-limit", [&] { deploy::check_walltime(pool.walltime); });
  pool.nodes_per_allocation = count_in(line, "--nodes-per-allocation", 1, most_nodes).value_or(1);
  pool.max_nodes = count_in(line, "--max-nodes", 1, most_nodes);
  if (!pool.max_nodes && !line.has("--nodes")) pool.max_nodes = pool.nodes_per_allocation;
  if (const auto nodes = count_in(line, "--nodes", 1, most_nodes);
      pool.max_nodes && std::max(nodes.value_or(0), pool.nodes_per_allocation) > *pool.max_nodes)
    throw invalid_input("one allocation would have more nodes than --max-nodes allows; raise that");
  pool.idle = line.duration("--idle").value_or(pool.idle);
  if (const auto hours = line.parsed("--budget", formats::parse_node_hours))
    pool.budget = *hours * 3600;
  if (pool.budget == 0)
    throw invalid_input("--budget: 0 buys no node; leave it out to have no limit");
  pool.cores = count_in(line, "--cores", 1, 10'000);
  pool.memory = line.size("--mem", formats::bare_number::refused);
  pool.gpus = count_in(line, "--gpus", 0, 1024);
  return pool;
}

// After `faust down`, a head's agent is on its way up again.
void await_head(store::client& store, const std::string& name) {
  store.wait_until(
      store::clock::now() + std::chrono::seconds(20), [&](auto /*answer_by*/, auto /*since*/) {
        return std::ranges::none_of(store::read_hosts(store), [&](const auto& host) {
          return host.name == name &&
                 (host.state == "down" || host.state == "deploying" || host.state == "lost");
        });
      });
}

// A head that is new to the store is deployed, and runs no tasks itself.
std::optional<std::string> find_head(store::client& store, const invocation& line,
                                     const deploy::user_wishes& user) {
  start_agents(store);
  const auto via = line.value("--via").value_or("localhost");
  if (via == "localhost" || via == store::machine_name()) {
    if (std::ranges::count(store::read_hosts(store), via, &store::host_record::name) == 0)
      return deploy::local_agent(store.where()).host();
  }
  hostfiles::host head;
  invocation::blame("--via", [&] { head = hostfiles::host_at(via); });
  const auto hosts = store::read_hosts(store);
  const auto known = std::ranges::find_if(
      hosts, [&](const auto& host) { return host.name == via || host.name == head.name; });
  if (known != hosts.end() && known->state != "failed") return known->name;
  head.cores = 0;
  const auto outcomes = deploy::add_hosts(store, {{head}, {}, {}, {}}, false, user);
  if (outcomes.at(0).outcome.state == "running") return head.name;
  report_deployments(store, outcomes);
  return std::nullopt;
}

void tell_doubts(store::client& store, const store::pool_record& pool) {
  if (pool.state == "unreachable")
    return tell(pool.host + " is not up; the pool is used once it is");
  if (!pool.silence.empty()) tell(pool.silence);
  if (pool.silence.empty() && !pool.census)
    tell(pool.system + " lists no such partition or queue; allocations may be refused");
  if (pool.census && pool.census->time_limit && pool.walltime > *pool.census->time_limit)
    tell("its partition allows only " + format_duration(*pool.census->time_limit) +
         "; allocations may never start unless you lower -t");
  const auto largest = pool.census ? pool.census->largest : store::amounts{0, 0, 0, {}};
  if ((largest.cores > 0 && pool.cores > largest.cores) ||
      (largest.memory > 0 && pool.memory > largest.memory))
    tell("no node of its partition is that large; allocations may be refused");
  for (const auto& host : store::read_hosts(store)) {
    if (host.name != pool.host || host.capacity.cores == 0) continue;
    tell(fmt::format("{} runs tasks itself too; if it is a login node, keep them off it with `{}`",
                     host.name,
                     host.description.contains("url") ? "faust host add " + host.name + " --cores 0"
                                                      : "faust up --cores 0"));
  }
}

exit_code reserve(store::client& store, const invocation& line, const store::pool_record& pool,
                  int nodes) {
  if (pool.census && pool.system != "sge" && nodes > pool.census->total)
    throw invalid_input(fmt::format("--nodes: the partition has only {}; reserve fewer",
                                    counted(pool.census->total, "node")));
  const auto asked = deploy::await_submission(
      store, store::reserve(store, pool.name, nodes, pool.walltime, line.duration("--idle")));
  if (!asked.problem.empty()) throw error(asked.problem);
  print_line(fmt::format(
      "{}: {} for {} {}", pool.name, counted(nodes, "node"), format_duration(pool.walltime),
      asked.batch_id.empty() ? "will be asked for" : "asked for, as job " + asked.batch_id));
  return exit_code::success;
}

exit_code add(const invocation& line) {
  auto settings = settings_in(line);
  const auto user = wishes_in(line);
  const auto where = store::location::from_environment();
  if (!where.store_host.empty()) deploy::log_in_to_store_host(where, user);
  store::client store(where);
  const auto head = find_head(store, line, user);
  if (!head) return exit_code::unsuccessful;
  await_head(store, settings.host = *head);
  const auto pool = deploy::add_pool(store, settings, settings.system);
  if (pool.max_nodes) {
    print_line(fmt::format("{}: up to {} via {}, for {} at a time, as the backlog needs them",
                           pool.name, counted(*pool.max_nodes, "node"), pool.host,
                           format_duration(pool.walltime)));
    flush_output();
  }
  tell_doubts(store, pool);
  const auto nodes = count_in(line, "--nodes", 1, most_nodes);
  return nodes ? reserve(store, line, pool, *nodes) : exit_code::success;
}

std::vector<std::string> names_in(store::client& store, const invocation& line) {
  if (line.operands.empty() && !line.has("--all"))
    throw invalid_input("say which pools, by name, or --all; `faust pool ls` lists them");
  std::vector<std::string> names;
  for (const auto& pool : chosen_pools(store, line.operands)) names.push_back(pool.name);
  return names;
}

exit_code remove(const invocation& line) {
  store::client store(store::location::from_environment());
  const auto names = names_in(store, line);
  for (const auto& pool : chosen_pools(store, line.operands)) {
    if (pool.allocations.empty() || pool.state != "unreachable") continue;
    start_agents(store);
    await_head(store, pool.host);
  }
  const auto left = deploy::remove_pools(store, names);
  for (const auto& name : names) {
    if (std::ranges::count(left, name, &store::pool_record::name) == 0)
      print_line("removed " + name);
  }
  flush_output();
  for (const auto& pool : left) {
    tell(fmt::format("{} still has {}, and goes once {} has canceled them{}", pool.name,
                     counted(std::ssize(pool.allocations), "allocation"), pool.host,
                     pool.silence.empty() ? "" : ": " + pool.silence));
  }
  return left.empty() ? exit_code::success : exit_code::unsuccessful;
}

exit_code resume(const invocation& line) {
  store::client store(store::location::from_environment());
  for (const auto& name : names_in(store, line)) {
    store::resume_pool(store, name);
    print_line(name + " asks for nodes again");
  }
  return exit_code::success;
}

}  // namespace

command pool_add_command() {
  return {
      "pool add",
      "Run tasks inside allocations of Slurm, PBS or Grid Engine",
      "slurm|pbs|sge [OPTIONS] [-- ITS OWN OPTIONS]",
      command::operand_kind::words,
      {{"--via", "HOST", "The head node, which is added if it is new [this machine]"},
       {"--name", "NAME", "The pool's name; the same again changes that pool [its system's]"},
       {"-p,--partition", "NAME", "The partition or queue [the default one]"},
       {"-t,--time-limit", "DURATION", "The walltime of each allocation [1h]"},
       accept_key_option,
       keeper_key_option,
       {"--max-nodes", "N", "Allocations follow the backlog, up to so many nodes at once [1]",
        "How many"},
       {"--nodes", "N", "Reserve so many now, in one allocation", "How many"},
       {"--nodes-per-allocation", "N", "Ask for up to so many in one allocation [1]", "How many"},
       {"--idle", "DURATION",
        "Release an allocation that has been idle so long [5m; --nodes: never]", "How many"},
       {"--budget", "NODE_HOURS", "Never use more than this in all", "How many"},
       {"-c,--cores", "N", "Cores [the whole node]", "Of each node"},
       {"--mem", "SIZE", "Memory [what the batch system grants]", "Of each node"},
       {"--gpus", "N", "GPUs [none]", "Of each node"}},
      "  faust pool add slurm --via me@login.example.org -t 4h --max-nodes 8 -- "
      "--account=myproject\n"
      "  faust pool add slurm --name gpu -p gpu --gpus 4 --max-nodes 2 --budget 200\n"
      "  faust pool add pbs --via cluster --nodes 4 -t 30m",
      add};
}

command pool_rm_command() {
  return {"pool rm",
          "Cancel pools' allocations and forget them; their tasks go back to the queue",
          "[OPTIONS] NAME...",
          command::operand_kind::words,
          {{"--all", "", "All of them"}},
          "  faust pool rm slurm",
          remove};
}

command pool_resume_command() {
  return {"pool resume",
          "Let pools that have paused ask for nodes again",
          "[OPTIONS] NAME...",
          command::operand_kind::words,
          {{"--all", "", "All of them"}},
          "  faust pool resume slurm",
          resume};
}

}  // namespace faust::cli
