#include "advert/client.hpp"
#include "cli/commands/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/terminal.hpp"

namespace faust::cli {
namespace {

exit_code uri(const invocation& line) {
  const store::client store(store::location::from_environment());
  if (line.has("--json")) {
    print_json({{"uri", store.where().uri()}});
  } else {
    print_line(store.where().uri());
  }
  return exit_code::success;
}

}  // namespace

command uri_command() {
  return {"uri",
          "Print the store's address, for psql and the like",
          "[OPTIONS]",
          command::operand_kind::none,
          {json_option},
          "  psql \"$(faust uri)\"",
          uri};
}

}  // namespace faust::cli
