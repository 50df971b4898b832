#include "advert/backup.hpp"

#include <fmt/chrono.h>

#include "advert/embedded_server.hpp"
#include "advert/users.hpp"
#include "cli/commands/commands.hpp"
#include "cli/terminal.hpp"
#include "framework/deploy/shutdown.hpp"
#include "framework/formats/text.hpp"

namespace faust::cli {
namespace {

exit_code back_up(const invocation& line) {
  line.expect_operands(1, 1, "backup store.gz");
  if (line.operands[0] == "-")
    throw invalid_input("a backup goes to a file, not to standard output; name one");
  store::client store(store::location::from_environment());
  const auto held = store::read_holdings(store);
  store::back_up(store.where(), line.operands[0]);
  print_line(fmt::format("saved the store, with {}, in {}", formats::counted(held.jobs, "job"),
                         formats::printable(line.operands[0])));
  flush_output();
  if (held.files_on_hosts > 0) {
    tell(
        fmt::format("the backup lacks what only the hosts have: {} of outputs and replicated files",
                    formats::counted(held.files_on_hosts, "piece")));
  }
  if (held.hosted_spaces > 0) tell("the tuples of hosted spaces are not in the backup");
  return exit_code::success;
}

void expect_room(const store::location& where, bool replaces) {
  store::client store(where);
  if (!store::read_holdings(store).is_empty && !replaces) {
    throw invalid_input(
        where.describe() +
        " is in use; add --replace, or name an empty one with FAUST_HOME or FAUST_STORE");
  }
}

// Its server may be of a version that is no longer installed, so it is never opened.
void put_aside(const store::location& where) {
  const auto aside = fmt::format("{}.until-{:%Y%m%d-%H%M%S}", where.store_folder().native(),
                                 fmt::localtime(std::time(nullptr)));
  std::filesystem::rename(where.store_folder(), aside);
  tell("the store that was there is kept in " + aside + ", and its files on the hosts for a week");
}

exit_code restore(const invocation& line) {
  line.expect_operands(1, 1, "restore store.gz");
  store::check_backup(line.operands[0]);
  const auto where = store::location::from_environment();
  const bool is_made = where.external || store::embedded_server(where).exists();
  const bool starts_anew = is_made && !where.external && line.has("--replace");
  if (is_made && !starts_anew) expect_room(where, line.has("--replace"));
  deploy::stop_everything(where);
  if (starts_anew) put_aside(where);

  store::client store(where);
  store::restore(where, line.operands[0]);
  print_line(fmt::format("restored {}; `faust up` goes on with what had not ended",
                         formats::counted(store::read_holdings(store).jobs, "job")));
  flush_output();
  if (starts_anew) tell("`faust uri --read-only` has a new address");
  for (const auto& user : store::read_users(store)) {
    if (!user.can_log_in)
      tell(fmt::format("this server has no role {0}; `faust user add {0}` makes it again",
                       formats::printable(user.name)));
  }
  return exit_code::success;
}

}  // namespace

command backup_command() {
  return {"backup", "Save the whole store in a file, while work goes on",
          "FILE",   command::operand_kind::words,
          {},       "  faust backup store.gz",
          back_up};
}

command restore_command() {
  return {
      "restore",
      "Load a backup, into any version of PostgreSQL",
      "[OPTIONS] FILE",
      command::operand_kind::words,
      {{"--replace", "", "Even if the store is in use. An embedded one is kept beside the new"}},
      "  faust restore store.gz",
      restore};
}

}  // namespace faust::cli
