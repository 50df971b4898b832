#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/terminal.hpp"
#include "dashboard/server.hpp"

namespace faust::cli {
namespace {

exit_code serve(const invocation& line) {
  const auto port = line.integer("--port", 0, 65535);
  dashboard::serve(store::location::from_environment(),
                   port ? std::optional(static_cast<int>(*port)) : std::nullopt,
                   [&](int bound, const std::string& token) {
                     const auto url = fmt::format("http://127.0.0.1:{}/?token={}", bound, token);
                     line.has("--json")
                         ? print_json({{"url", url}, {"port", bound}, {"token", token}})
                         : print_line(url);
                     flush_output();
                     tell(
                         fmt::format("open that in a browser; Ctrl-C ends it. From another "
                                     "machine, first: ssh -L {0}:127.0.0.1:{0} {1}",
                                     bound, store::machine_name()));
                   });
  return exit_code::success;
}

}  // namespace

command dashboard_command() {
  return {"dashboard",
          "Serve a live page of jobs, hosts and failures, and /metrics",
          "[OPTIONS]",
          command::operand_kind::none,
          {{"--port", "N", "On 127.0.0.1; 0 is any [8642, or any if that is taken]"}, json_option},
          "  faust dashboard",
          serve};
}

}  // namespace faust::cli
