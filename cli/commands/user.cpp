#include <fmt/core.h>

#include <algorithm>

#include "advert/login.hpp"
#include "advert/users.hpp"
#include "cli/commands/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/terminal.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::cli {
namespace {

constexpr std::size_t longest_name = 63;  // PostgreSQL's

const std::string& checked_name(const std::string& name) {
  if (name.empty() || name.size() > longest_name || formats::printable(name) != name) {
    throw invalid_input(fmt::format("{} cannot name a user; use 1 to {} bytes of plain text",
                                    formats::in_quotes(name), longest_name));
  }
  return name;
}

double factor_in(const std::string& text) {
  if (const auto factor = formats::real_within(text, 1e-6, 1e9)) return *factor;
  throw invalid_input(
      formats::in_quotes(text) +
      " is no priority factor; write a number above 0, such as 2 for half the usual share");
}

exit_code add(const invocation& line) {
  line.expect_operands(1, 1, "faust user add alice");
  const auto& name = checked_name(line.operands[0]);
  const auto factor = line.parsed("--priority", factor_in);
  store::client store(store::location::from_environment());
  const auto password = fmt::format("{:x}{:x}", store::random_token(), store::random_token());
  const bool is_new = store::add_user(store, name, password);
  if (factor) store::set_priority(store, name, factor, false);
  const auto uri = store::uri_for_role(store.where().uri(), name, is_new ? password : "");
  line.has("--json") ? print_json({{"name", name}, {"uri", uri}}) : print_line(uri);
  tell(fmt::format("{} sets FAUST_STORE to that{}", name,
                   is_new ? "; the password is shown only now" : ", with the role's own password"));
  if (!store.where().external || !store.where().store_host.empty())
    tell("only your account can reach this embedded store; for other people, use an external one");
  return exit_code::success;
}

exit_code list(const invocation& line) {
  store::client store(store::location::from_environment());
  const auto users = store::read_users(store);
  double weights = 0;
  for (const auto& user : users) weights += 1 / user.factor;
  json all = json::array();
  std::vector<std::vector<std::string>> rows{
      {"USER", "FACTOR", "SHARE", "USAGE", "CORES", "WAITING"}};
  for (const auto& user : users) {
    const double share = 1 / user.factor / weights;
    all.push_back({{"name", user.name},
                   {"factor", user.factor},
                   {"share", share},
                   {"usage_core_s", user.usage},
                   {"cores", user.cores},
                   {"waiting", user.waiting},
                   {"founder", user.is_founder},
                   {"half_life_s", user.half_life}});
    rows.push_back({formats::printable(user.name) + (user.is_you ? " (you)" : ""),
                    fmt::format("{:g}", user.factor), fmt::format("{:.0f}%", 100 * share),
                    formats::format_duration(user.usage), std::to_string(user.cores),
                    std::to_string(user.waiting)});
  }
  line.has("--json") ? print_json(all) : print_table(rows);
  return exit_code::success;
}

exit_code set_priority(const invocation& line) {
  const auto half_life = line.duration("--half-life");
  const bool resets = line.has("--reset");
  if (!half_life || resets || !line.operands.empty())
    line.expect_operands(resets ? 1 : 2, 2, "faust user priority alice 2");
  if (half_life && *half_life < 1) throw invalid_input("--half-life: write at least 1s");
  const auto factor =
      line.operands.size() == 2 ? std::optional(factor_in(line.operands[1])) : std::nullopt;
  store::client store(store::location::from_environment());
  if (!line.operands.empty())
    store::set_priority(store, checked_name(line.operands[0]), factor, resets);
  if (half_life) store::set_half_life(store, *half_life);
  return list({});
}

exit_code remove(const invocation& line) {
  line.expect_operands(1, 1, "faust user rm alice");
  store::client store(store::location::from_environment());
  store::remove_user(store, checked_name(line.operands[0]), line.has("--cancel"));
  print_line("removed " + line.operands[0]);
  return exit_code::success;
}

}  // namespace

std::vector<command> user_commands() {
  using kind = command::operand_kind;
  return {
      {"user add",
       "Let another PostgreSQL role use this store, and print its address",
       "[OPTIONS] NAME",
       kind::words,
       {{"--priority", "FACTOR", "With 2, the user gets half the usual share [1]"}, json_option},
       "  faust user add alice",
       add},
      {"user ls",
       "List the users, with their shares and what they have used of late",
       "[OPTIONS]",
       kind::none,
       {json_option},
       "  faust user ls",
       list},
      {"user priority",
       "Set a user's priority factor: with twice the factor, half the share",
       "[OPTIONS] NAME FACTOR",
       kind::words,
       {{"--reset", "", "Forget what the user has used"},
        {"--half-life", "DURATION", "The time in which everyone's usage halves [1d]"}},
       "  faust user priority alice 0.5\n  faust user priority --half-life 6h",
       set_priority},
      {"user rm",
       "Take a user's access away, and remove their hosts",
       "[OPTIONS] NAME",
       kind::words,
       {{"--cancel", "", "Cancel their jobs that have not ended"}},
       "  faust user rm alice",
       remove}};
}

}  // namespace faust::cli
