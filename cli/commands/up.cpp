#include <fmt/core.h>

#include <algorithm>

#include "advert/reader.hpp"
#include "cli/agent_command.hpp"
#include "cli/commands/commands.hpp"
#include "cli/terminal.hpp"
#include "cli/wording.hpp"
#include "framework/deploy/agent_settings.hpp"
#include "framework/deploy/local_agent.hpp"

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
    const auto reply = ask_agent(store, agent.host().value_or(store::machine_name()), order,
                                 std::chrono::seconds(15));
    if (reply != "ok") {
      throw error(fmt::format(
          "the running agent did not take the settings: {}; run `faust down`, then `faust up`",
          reply.value_or("it does not answer")));
    }
  }
}

exit_code up(const invocation& line) {
  const auto where = store::location::from_environment();
  const deploy::local_agent agent(where);
  const auto settings = settings_for(line, agent.folder());
  store::client store(where);
  settings.save(agent.folder());
  if (!agent.ensure_running()) {
    agent.wait_until_registered();
    refresh(store, agent);
  }
  for (const auto& host : store::read_hosts(store)) {
    if (host.name == agent.host())
      print_line(fmt::format("{} is {}: {}", host.name, host.state, needs_text(host.capacity)));
  }
  return exit_code::success;
}

}  // namespace

command up_command() {
  std::vector<option> options;
  for (const auto& setting : agent_settings::options()) {
    options.push_back({std::string("--") + setting.name, setting.placeholder, setting.help,
                       "Options", std::string_view(setting.name) == "resource"});
  }
  return {"up",
          "Start the store and this machine's agent, with settings that are remembered",
          "[OPTIONS]",
          command::operand_kind::none,
          options,
          "  faust up --cores 6 --mem 24GB\n  faust up --gpus 4 --resource licence=2\n  faust up "
          "--cores auto",
          up};
}

}  // namespace faust::cli
