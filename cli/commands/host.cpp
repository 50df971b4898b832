#include <fmt/core.h>

#include <algorithm>
#include <faust/resmon.hpp>

#include "cli/commands/commands.hpp"
#include "cli/deploying.hpp"
#include "cli/terminal.hpp"
#include "framework/deploy/agent_command.hpp"
#include "framework/deploy/hosts.hpp"
#include "framework/deploy/local_agent.hpp"
#include "framework/deploy/store_host.hpp"
#include "framework/formats/text.hpp"
#include "hostfiles/host_file.hpp"
#include "hostfiles/sharing.hpp"

namespace faust::cli {
namespace {

std::vector<option> with_sharing(std::vector<option> options) {
  for (const auto& key : hostfiles::sharing_keys()) {
    options.push_back({std::string("--") + key.name, key.placeholder, key.help, "Sharing"});
    std::ranges::replace(options.back().names, '_', '-');
  }
  return options;
}

const auto description_options = with_sharing(
    {{"--name", "NAME", "Its name in FAUST [its machine's]", "Description"},
     {"--cores", "N", "Cores for tasks [all]", "Description"},
     {"--mem", "SIZE", "Memory for tasks [all]", "Description"},
     {"--gpus", "N|LIST", "A count, which is checked, or devices such as 2,5 [all]", "Description"},
     {"--site", "NAME", "The site that it belongs to", "Description"},
     {"--like", "NAME", "Start from a ready-made description, such as gpu-box", "Description"},
     {"-i,--identity", "FILE", "The key to log in with", "Description"},
     {"--known-hosts", "FILE", "In place of ~/.ssh/known_hosts", "Description"},
     {"--folder", "PATH", "Where on the host the agent keeps its files", "Description"}});

void describe(const invocation& line, hostfiles::host_file& file) {
  if (line.has("--name") && file.hosts.size() > 1)
    throw invalid_input("--name goes with one host; name several in a host file");
  for (const auto& flag : description_options) {
    const auto key = flag.name() == "--mem" ? "memory" : flag.name().substr(2);
    for (auto& host : file.hosts) {
      if (const auto value = line.value(flag.name()))
        invocation::blame(flag.name(), [&] { hostfiles::set_attribute(host, key, *value); });
    }
  }
}

// A name that the store knows stands for that host as it was described.
void recall(store::client& store, const invocation& line, hostfiles::host_file& file) {
  for (const auto& known : store::read_deployments(store)) {
    for (auto& host : file.hosts) {
      if (host.name != known.host || file.places[host.name] != host.name || line.has("--name"))
        continue;
      host = deploy::host_in(known.description);
      if (!host.url->is_local || store.where().store_host.empty()) continue;
      // To the keeper there, the store's host is the local one.
      if (const auto hub = deploy::store_host::load(store.where()); known.keeper == hub.keeper)
        host.url = hub.host.url;
    }
  }
}

exit_code add(const invocation& line) {
  if (line.operands.empty())
    throw invalid_input("say which hosts: user@host, a URL or a host file");
  auto file = read_hosts_in(line.operands, false);
  auto trial = file;
  describe(line, trial);
  deploy::check_deployable(trial);
  const auto user = wishes_in(line);
  const auto where = store::location::from_environment();
  if (!where.store_host.empty()) deploy::log_in_to_store_host(where, user);
  store::client store(where);
  recall(store, line, file);
  describe(line, file);
  start_agents(store);
  for (const auto& host : file.hosts) store::drain_host(store, host.name, false);
  const auto code =
      report_deployments(store, deploy::add_hosts(store, std::move(file), false, user));
  tell_of_sharing(store, line);
  return code;
}

std::shared_ptr<store::client> store_with_hosts(const invocation& line) {
  if (line.operands.empty())
    throw invalid_input("say which hosts, by name; `faust host ls` lists them");
  auto store = std::make_shared<store::client>(store::location::from_environment());
  for (const auto& name : line.operands) static_cast<void>(detail::resmon_of(store).get(name));
  return store;
}

exit_code drain(const invocation& line) {
  const auto store = store_with_hosts(line);
  const bool wanted = !line.has("--undo");
  for (const auto& name : line.operands) store::drain_host(*store, name, wanted);
  for (const auto& name : line.operands) {
    if (!wanted) {
      print_line(name + " takes work again");
      continue;
    }
    if (line.has("--vacate") &&
        !deploy::ask_agent(*store, name, "vacate", std::chrono::seconds(15)))
      tell(name + "'s agent does not answer, so its tasks may still run");
    const auto left = line.has("--wait") ? deploy::await_drained(*store, name, true)
                                         : store::drain_host(*store, name, true);
    print_line(left.tasks + left.files == 0
                   ? name + (left.moving_shards + left.stranded_shards == 0 ? " is drained"
                                                                            : " takes no more work")
                   : fmt::format("{} takes no more work; it has {} running, and {} to hand over",
                                 name, formats::counted(left.tasks, "task"),
                                 formats::counted(left.files, "file")));
    if (left.moving_shards > 0)
      print_line(formats::counted(left.moving_shards, "shard") +
                 " of tuples on the way to other hosts");
    if (left.stranded_shards > 0)
      print_line(formats::counted(left.stranded_shards, "shard") +
                 " of tuples that no other host can take");
  }
  return exit_code::success;
}

exit_code remove(const invocation& line) {
  const auto store = store_with_hosts(line);
  for (const auto& name : line.operands) {
    deploy::remove_host(*store, name, line.has("--force"), wishes_in(line));
    print_line("removed " + name);
  }
  return exit_code::success;
}

}  // namespace

command host_add_command() {
  std::vector<option> options{accept_key_option, keeper_key_option};
  options.insert(options.end(), description_options.begin(), description_options.end());
  return {"host add",
          "Start agents on hosts that you can ssh into, and remember them",
          "[OPTIONS] HOST|FILE...",
          command::operand_kind::words,
          options,
          "  faust host add me@node1 me@node2\n  faust host add gpu1 --cores 8 --folder "
          "/scratch/me/faust\n  faust host add hosts.xml",
          add};
}

command host_drain_command() {
  return {"host drain",
          "Give hosts no more tasks; those with checkpoints move, and the rest finish",
          "[OPTIONS] NAME...",
          command::operand_kind::words,
          {{"--wait", "",
            "Until their tasks have ended, their outputs are in the store, and their shards and "
            "chunks have moved"},
           {"--vacate", "", "Stop the rest too, to run again elsewhere"},
           {"--undo", "", "Give them work again"}},
          "  faust host drain node1 --wait && faust host rm node1",
          drain};
}

command host_rm_command() {
  return {"host rm",
          "Stop hosts' agents and forget them; their tasks go back to the queue",
          "[OPTIONS] NAME...",
          command::operand_kind::words,
          {{"-f,--force", "", "Also if files or tuples are lost with them"}},
          "  faust host rm node1",
          remove};
}

}  // namespace faust::cli
