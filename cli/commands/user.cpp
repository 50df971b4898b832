#include <fmt/core.h>

#include <algorithm>

#include "advert/hosts.hpp"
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

std::string role_in(const std::string& text) {
  const std::vector<std::string_view> roles{"administrator", "user", "agent", "reader"};
  auto role = text == "admin" ? "administrator" : formats::lower_case(text);
  if (std::ranges::count(roles, role) == 0) formats::refuse_unknown("role", text, roles);
  return role;
}

std::string what_next(store::client& store, const std::string& name) {
  const auto users = store::read_users(store);
  const auto role = std::ranges::find(users, name, &store::user_record::name)->role;
  if (role == "reader") return "it sees the views, without commands, messages, logs or files";
  if (role == "agent")
    return "on a machine that all users are to share, set FAUST_STORE to that and run `faust up`";
  const auto hosts = store::read_hosts(store, store::whose_hosts::all_users);
  const bool is_served = std::ranges::any_of(
      hosts, [&](const auto& host) { return std::ranges::count(host.users, name) > 0; });
  return name + " sets FAUST_STORE to that" +
         (is_served ? ""
                    : ". No host is shared yet; `faust user add NAME --role agent` makes a login "
                      "for one");
}

exit_code add(const invocation& line) {
  line.expect_operands(1, 1, "user add alice");
  const auto& name = checked_name(line.operands[0]);
  const auto factor = line.parsed("--priority", factor_in);
  const auto role = line.parsed("--role", role_in);
  if (factor && (role == "agent" || role == "reader"))
    throw invalid_input("--priority: only users and administrators have a share");
  store::client store(store::location::from_environment());
  const auto password = fmt::format("{:x}{:x}", store::random_token(), store::random_token());
  const bool is_new = store::add_user(store, name, password, role);
  if (factor) store::set_priority(store, name, factor, false);
  const auto uri = store::uri_for_role(store.where().uri(), name, is_new ? password : "");
  line.has("--json") ? print_json({{"name", name}, {"uri", uri}}) : print_line(uri);
  flush_output();
  tell(is_new ? "the password is shown only now"
              : "the role was there, and keeps its own password");
  tell(what_next(store, name));
  if (!store.where().external || !store.where().store_host.empty())
    tell("only your account can reach this embedded store; for other people, use an external one");
  return exit_code::success;
}

exit_code list(const invocation& line) {
  store::client store(store::location::from_environment());
  const auto users = store::read_users(store);
  double weights = 0;
  for (const auto& user : users) weights += user.factor ? 1 / *user.factor : 0;
  json all = json::array();
  std::vector<std::vector<std::string>> rows{
      {"USER", "ROLE", "FACTOR", "SHARE", "USAGE", "CORES", "WAITING"}};
  for (const auto& user : users) {
    const double share = user.factor ? 1 / *user.factor / weights : 0;
    all.push_back({{"name", user.name},
                   {"role", user.role},
                   {"priority_factor", or_null(user.factor)},
                   {"share", share},
                   {"usage_core_s", user.usage},
                   {"cores", user.cores},
                   {"waiting", user.waiting},
                   {"founder", user.is_founder},
                   {"trusted", user.is_trusted},
                   {"half_life_s", user.half_life}});
    const auto* note = user.is_you        ? " (you)"
                       : !user.can_log_in ? " (no login)"
                       : user.is_trusted  ? " (trusted)"
                                          : "";
    auto& cells = rows.emplace_back(std::vector{formats::printable(user.name) + note, user.role});
    if (user.factor) {
      cells.insert(cells.end(),
                   {fmt::format("{:g}", *user.factor), fmt::format("{:.0f}%", 100 * share),
                    formats::format_duration(user.usage), std::to_string(user.cores),
                    std::to_string(user.waiting)});
    }
    cells.resize(rows[0].size(), "-");
  }
  line.has("--json") ? print_json(all) : print_table(rows);
  return exit_code::success;
}

exit_code trust(const invocation& line) {
  line.expect_operands(1, 1, "user trust alice");
  const auto& name = checked_name(line.operands[0]);
  store::client store(store::location::from_environment());
  store::set_trust(store, name, !line.has("--undo"));
  print_line(
      line.has("--undo")
          ? "no more of your tasks start on the hosts of " + name
          : fmt::format("your tasks may run on the hosts that {0} shares. While one does, {0} and "
                        "all who run tasks there can reach your jobs, files and tuples",
                        name));
  return exit_code::success;
}

exit_code set_priority(const invocation& line) {
  const auto half_life = line.duration("--half-life");
  const bool resets = line.has("--reset");
  if (!half_life || resets || !line.operands.empty())
    line.expect_operands(resets ? 1 : 2, 2, "user priority alice 2");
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
  line.expect_operands(1, 1, "user rm alice");
  store::client store(store::location::from_environment());
  store::remove_user(store, checked_name(line.operands[0]), line.has("--cancel"));
  print_line("removed " + line.operands[0]);
  return exit_code::success;
}

}  // namespace

std::vector<command> user_commands() {
  using kind = command::operand_kind;
  return {{"user add",
           "Let another PostgreSQL role use this store, and print its address",
           "[OPTIONS] NAME",
           kind::words,
           {{"--role", "ROLE",
             "administrator, user, agent (for hosts that all share) or reader [user]"},
            {"--priority", "FACTOR", "With 2, the user gets half the usual share [1]"},
            json_option},
           "  faust user add alice\n  faust user add lab --role agent",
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
          {"user trust",
           "Let your tasks run on the hosts that another user shares",
           "[OPTIONS] NAME",
           kind::words,
           {{"--undo", "", "No longer"}},
           "  faust user trust alice",
           trust},
          {"user rm",
           "Revoke a login at once, and remove its hosts",
           "[OPTIONS] NAME",
           kind::words,
           {{"--cancel", "", "Cancel their jobs that have not ended"}},
           "  faust user rm alice",
           remove}};
}

}  // namespace faust::cli
