#include <fmt/core.h>

#include <algorithm>

#include "advert/hosts.hpp"
#include "advert/pools.hpp"
#include "advert/reader.hpp"
#include "advert/users.hpp"
#include "cli/commands/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/terminal.hpp"
#include "cli/wording.hpp"
#include "framework/deploy/agent_command.hpp"
#include "framework/deploy/agent_settings.hpp"
#include "framework/deploy/local_agent.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::cli {
namespace {

struct finding {
  std::string subject;
  bool ok = true;
  std::string detail;
};

void check_agent(const store::location& where, std::vector<finding>& findings) {
  const deploy::local_agent agent(where);
  try {
    deploy::agent_settings::load(agent.folder());
    const auto program = deploy::find_agent_program().string();
    const auto pid = agent.pid();
    findings.push_back({"agent", true,
                        pid ? fmt::format("process {}; its log is {}", *pid,
                                          (agent.folder() / "agent.log").string())
                            : program + " is not running; it starts when there is work"});
  } catch (const error& problem) {
    findings.push_back({"agent", false, problem.what()});
  }
}

void check_disk(const store::location& where, std::vector<finding>& findings) {
  constexpr std::uintmax_t least_free = 500'000'000;
  std::error_code absent;
  const auto free = std::filesystem::space(where.home, absent).available;
  if (absent) return;
  findings.push_back(
      {"disk", free >= least_free,
       fmt::format("{} free in {}{}", formats::format_size(static_cast<std::int64_t>(free)),
                   where.home.string(),
                   free < least_free ? "; `faust purge` frees what ended jobs take" : "")});
}

void check_store(const store::location& where, std::vector<finding>& findings) {
  store::client store(where);
  const auto facts = store::read_server_facts(store);
  findings.push_back(
      {"store", true,
       fmt::format("{}: PostgreSQL {}, schema {}, {}", where.describe(), facts.version,
                   facts.schema_version, formats::format_size(facts.size))});
  findings.push_back(
      {"commits", facts.durable,
       facts.durable ? "durable"
                     : "a crash can lose accepted jobs; turn on fsync and synchronous_commit"});

  findings.push_back(
      {"notifications", true,
       store.hears_notifications()
           ? "they arrive"
           : "they are lost, as through pgbouncer in transaction mode; polling takes their place"});

  const auto breaches = store::check_store(store);
  if (breaches.empty()) findings.push_back({"records", true, "consistent"});
  for (const auto& breach : breaches) findings.push_back({"records", false, breach});

  const auto users = store::read_users(store);
  const auto me = std::ranges::find(users, true, &store::user_record::is_you);
  for (const auto& host : store::read_hosts(store)) {
    const bool is_anothers = me != users.end() && host.users.at(0) != me->name;
    const bool answers = host.state == "down" ||
                         ((host.state == "up" || host.state == "draining") &&
                          (is_anothers || deploy::ask_agent(store, host.name, "ping",
                                                            std::chrono::seconds(5)) == "pong"));
    findings.push_back({"host " + host.name, answers,
                        answers ? host.state + ": " + needs_text(host.capacity)
                        : !host.problem.empty()
                            ? host.state + ": " + formats::printable(host.problem)
                            : "its agent does not answer; `faust up` starts it again"});
  }
  for (const auto& pool : store::read_pools(store)) {
    findings.push_back(
        {"pool " + pool.name, pool.trouble().empty(),
         pool.state + (pool.trouble().empty() ? "" : ": " + formats::printable(pool.trouble()))});
  }
}

exit_code doctor(const invocation& line) {
  const auto where = store::location::from_environment();
  std::vector<finding> findings;
  auto code = exit_code::success;
  try {
    check_store(where, findings);
  } catch (const store_unreachable& problem) {
    findings.push_back({"store", false, problem.what()});
    code = exit_code::store_unreachable;
  }
  check_agent(where, findings);
  check_disk(where, findings);

  json checks = json::array();
  std::vector<std::vector<std::string>> rows;
  for (const auto& [subject, ok, detail] : findings) {
    if (!ok && code == exit_code::success) code = exit_code::unsuccessful;
    checks.push_back({{"subject", subject}, {"ok", ok}, {"detail", detail}});
    rows.push_back({ok ? "ok" : "PROBLEM", subject, detail});
  }
  if (line.has("--json")) {
    print_json({{"ok", code == exit_code::success}, {"checks", checks}});
  } else {
    print_table(rows);
  }
  return code;
}

}  // namespace

command doctor_command() {
  return {"doctor",      "Check the store, its records and the agents",
          "[OPTIONS]",   command::operand_kind::none,
          {json_option}, "  faust doctor",
          doctor};
}

}  // namespace faust::cli
