#include <fmt/core.h>

#include <algorithm>

#include "cli/commands/commands.hpp"
#include "cli/deploying.hpp"
#include "cli/terminal.hpp"
#include "cli/wording.hpp"
#include "framework/deploy/agent_command.hpp"
#include "framework/deploy/agent_settings.hpp"
#include "framework/deploy/hosts.hpp"
#include "framework/deploy/local_agent.hpp"
#include "framework/deploy/store_host.hpp"
#include "hostfiles/host_file.hpp"

namespace faust::cli {
namespace {

using deploy::agent_settings;

agent_settings settings_for(const invocation& line, const std::filesystem::path& folder) {
  auto settings = agent_settings::load(folder);
  // The agent may be running already, or be started again from another shell.
  if (const auto visible = deploy::visible_gpus()) {
    const auto is_visible = [&](const std::string& gpu) {
      return std::count(visible->begin(), visible->end(), gpu) > 0;
    };
    if (!settings.gpus || !std::all_of(settings.gpus->begin(), settings.gpus->end(), is_visible))
      settings.gpus = visible;
  }
  for (const auto& option : agent_settings::options()) {
    for (const auto& value : line.values(std::string("--") + option.name))
      settings.set(option.name, value);
  }
  return settings;
}

void refresh(store::client& store, const deploy::local_agent& agent) {
  for (const char* order : {"reload", "resume"}) {
    const auto reply = deploy::ask_agent(store, agent.host().value_or(store::machine_name()), order,
                                         std::chrono::seconds(15));
    if (reply != "ok") {
      throw error(fmt::format(
          "the running agent did not take the settings: {}; run `faust down`, then `faust up`",
          reply.value_or("it does not answer")));
    }
  }
}

// The host file may say how to log in there, and so may an earlier `up --on`.
hostfiles::host store_host_in(const std::string& word, const hostfiles::host_file& file,
                              const store::location& where) {
  auto known = file.hosts;
  if (!where.store_host.empty()) known.push_back(deploy::store_host::load(where).host);
  for (const auto& host : known) {
    if (host.name == word && host.url) return host;
  }
  const auto given = read_hosts_in({word}, false);
  if (given.hosts.size() != 1 || !given.hosts[0].url)
    throw invalid_input("--on takes one host, with a url");
  const auto same = std::ranges::find(known, given.hosts[0].url, &hostfiles::host::url);
  return same == known.end() || given.places.begin()->second != word ? given.hosts[0] : *same;
}

exit_code up(const invocation& line) {
  auto where = store::location::from_environment();
  auto file = read_hosts_in(line.values("--hosts"), true);
  deploy::check_deployable(file);
  settings_for(line, where.agent_folder());
  const auto user = wishes_in(line);
  if (const auto word = line.value("--on")) {
    auto host = store_host_in(*word, file, where);
    if (const auto folder = line.value("--folder")) {
      host.folder.clear();
      if (!folder->empty())
        invocation::blame("--folder", [&] { hostfiles::set_attribute(host, "folder", *folder); });
    }
    where = deploy::move_store(where, host, user);
  } else if (line.has("--folder")) {
    throw invalid_input("--folder goes with --on; this machine's folder is set by FAUST_HOME");
  } else if (!where.store_host.empty()) {
    deploy::log_in_to_store_host(where, user);
  }

  const deploy::local_agent agent(where);
  store::client store(where);
  settings_for(line, agent.folder()).save(agent.folder());
  if (!agent.ensure_running()) {
    agent.wait_until_registered();
    refresh(store, agent);
  }
  store::drain_host(store, agent.host().value_or(""), false);
  if (!where.store_host.empty()) print_line(where.describe() + " is up");
  const auto outcomes = deploy::add_hosts(store, std::move(file), true, user);
  for (const auto& host : store::read_hosts(store)) {
    const bool is_listed = std::ranges::count(outcomes, host.name, &store::deployment::host) > 0;
    if (host.name == agent.host() && !is_listed && (outcomes.empty() || host.capacity.cores > 0))
      print_line(fmt::format("{} is {}: {}", host.name, host.state, needs_text(host.capacity)));
  }
  const auto code = report_deployments(store, outcomes);
  tell_of_sharing(store, line);
  return code;
}

}  // namespace

command up_command() {
  std::vector<option> options{
      {"--hosts", "FILE", "Also start agents on the hosts in this file", "Options", true},
      {"--on", "HOST", "Keep the store on that host, so that work goes on without this machine"},
      {"--folder", "PATH", "Where on that host [~/.local/state/faust]"},
      accept_key_option,
      keeper_key_option};
  for (const auto& setting : agent_settings::options()) {
    options.push_back({std::string("--") + setting.name, setting.placeholder, setting.help,
                       "This machine", std::string_view(setting.name) == "resource"});
  }
  return {"up",
          "Start the store and the agents, with settings that are remembered",
          "[OPTIONS]",
          command::operand_kind::none,
          options,
          "  faust up --cores 6 --mem 24GB\n  faust up --gpus 4 --resource licence=2\n  faust up "
          "--cores 0 --hosts lab.xml\n  faust up --on me@server --hosts lab.xml",
          up};
}

}  // namespace faust::cli
