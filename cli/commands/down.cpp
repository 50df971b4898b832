#include "cli/commands/commands.hpp"
#include "cli/terminal.hpp"
#include "framework/deploy/shutdown.hpp"

namespace faust::cli {
namespace {

exit_code down(const invocation& /*line*/) {
  const auto [agent, keeper, store, leftovers] =
      deploy::stop_everything(store::location::from_environment());
  const std::string agents = keeper ? "the agents" : "the agent";
  const std::string what = !agent && !keeper ? "the store"
                           : store           ? agents + " and the store"
                                             : agents;
  print_line(agent || keeper || store ? "stopped " + what + "; all jobs are kept"
                                      : "nothing was running");
  flush_output();
  for (const auto& line : leftovers) tell(line);
  return exit_code::success;
}

}  // namespace

command down_command() {
  return {"down", "Stop all that `up` started; running tasks go back to the queue",
          "",     command::operand_kind::none,
          {},     "  faust down",
          down};
}

}  // namespace faust::cli
