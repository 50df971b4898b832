#include "advert/embedded_server.hpp"
#include "cli/commands/commands.hpp"
#include "cli/terminal.hpp"
#include "framework/deploy/local_agent.hpp"

namespace faust::cli {
namespace {

exit_code down(const invocation& /*line*/) {
  const auto where = store::location::from_environment();
  bool agent = false;
  bool server = false;
  if (std::filesystem::exists(where.home)) {
    where.set_stopped(true);
    agent = deploy::local_agent(where).stop();
    server = !where.external && store::embedded_server(where).stop();
  }
  const std::string what = agent && server ? "the agent and the store"
                           : agent         ? "the agent"
                                           : "the store";
  print_line(agent || server ? "stopped " + what + "; all jobs are kept" : "nothing was running");
  return exit_code::success;
}

}  // namespace

command down_command() {
  return {"down", "Stop the agent and the embedded store; running tasks go back to the queue",
          "",     command::operand_kind::none,
          {},     "  faust down",
          down};
}

}  // namespace faust::cli
