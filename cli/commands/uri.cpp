#include "advert/views.hpp"
#include "cli/commands/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/terminal.hpp"

namespace faust::cli {
namespace {

exit_code uri(const invocation& line) {
  store::client store(store::location::from_environment());
  const auto address = line.has("--read-only") ? store::read_only_uri(store) : store.where().uri();
  line.has("--json") ? print_json({{"uri", address}}) : print_line(address);
  return exit_code::success;
}

}  // namespace

command uri_command() {
  return {"uri",
          "Print the store's address, for psql and the like",
          "[OPTIONS]",
          command::operand_kind::none,
          {{"--read-only", "", "Of a login that sees the views and nothing else"}, json_option},
          "  psql \"$(faust uri --read-only)\" -c 'select * from jobs'",
          uri};
}

}  // namespace faust::cli
