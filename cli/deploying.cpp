#include "cli/deploying.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "advert/users.hpp"
#include "cli/terminal.hpp"
#include "cli/wording.hpp"
#include "framework/deploy/local_agent.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"
#include "hostfiles/host_file.hpp"
#include "hostfiles/sharing.hpp"

namespace faust::cli {
namespace {

bool asks_for_keeper_key(const std::vector<std::string>& hosts) {
  if (::isatty(STDIN_FILENO) == 0 || ::isatty(STDERR_FILENO) == 0) return false;
  print_error(
      fmt::format("To go on without this machine, the store's host must log in to {}.\n"
                  "May FAUST add a key to ~/.ssh/authorized_keys there, which gives no shell and "
                  "only starts the agent? [y/N] ",
                  formats::printable(formats::joined(hosts, ", "), 200)));
  std::string answer;
  std::getline(std::cin, answer);
  return formats::lower_case(formats::trimmed(answer)).starts_with('y');
}

bool means_a_file(const std::string& word) {
  std::error_code absent;
  const bool is_url = word.find("://") != std::string::npos;
  const auto endings = {".xml", ".faust", ".txt"};
  return !is_url &&
         (word.find('/') != std::string::npos || std::filesystem::is_regular_file(word, absent) ||
          std::ranges::any_of(endings, [&](const char* ending) { return word.ends_with(ending); }));
}

}  // namespace

deploy::user_wishes wishes_in(const invocation& line) {
  deploy::user_wishes user;
  user.accepted_keys = line.values("--accept-key");
  user.allows_keeper_key = [given = line.has("--keeper-key")](const auto& hosts) {
    return given || asks_for_keeper_key(hosts);
  };
  user.tell = [](const std::string& message) { tell(message); };
  return user;
}

void start_agents(const store::client& store) {
  const deploy::local_agent own(store.where());
  if (!own.ensure_running()) own.wait_until_registered();
}

hostfiles::host_file read_hosts_in(const std::vector<std::string>& words, bool only_files) {
  hostfiles::host_file all;
  for (const auto& word : words) {
    auto one = only_files || means_a_file(word)
                   ? hostfiles::read_host_file(word)
                   : hostfiles::host_file{{hostfiles::host_at(word)}, {}, {}, {}};
    for (const auto& note : one.notes) tell(note);
    for (auto& host : one.hosts) {
      const auto place =
          one.places.contains(host.name) ? one.places[host.name] : formats::printable(word);
      if (const auto [first, is_new] = all.places.emplace(host.name, place); !is_new) {
        throw invalid_input(
            fmt::format("{}: {} is also the name of {}; give one another name, in a host file",
                        place, formats::in_quotes(host.name), first->second));
      }
      all.hosts.push_back(std::move(host));
    }
    all.links.insert(all.links.end(), one.links.begin(), one.links.end());
  }
  return all;
}

exit_code report_deployments(store::client& store, const std::vector<store::deployment>& outcomes) {
  auto code = exit_code::success;
  const auto hosts = store::read_hosts(store);
  for (const auto& one : outcomes) {
    const auto host = std::ranges::find(hosts, one.host, &store::host_record::name);
    const auto& [state, problem, route, copied] = one.outcome;
    if (state != "running" || host == hosts.end()) {
      flush_output();
      tell(fmt::format("{}{}{}", problem.starts_with(one.host + ": ") ? "" : one.host + ": ",
                       problem, state == "unreachable" ? "; it joins once it can be reached" : ""));
      code = exit_code::unsuccessful;
      continue;
    }
    print_line(fmt::format("{} is {}: {}{}", host->name, host->state, needs_text(host->capacity),
                           copied > 0 ? "; copied " + formats::format_size(*copied) : ""));
  }
  return code;
}

std::vector<store::pool_record> chosen_pools(store::client& store,
                                             const std::vector<std::string>& names) {
  auto pools = store::read_pools(store);
  std::vector<std::string_view> known;
  known.reserve(pools.size());
  for (const auto& pool : pools) known.emplace_back(pool.name);
  for (const auto& name : names) {
    if (std::ranges::count(known, name) > 0) continue;
    const auto hint = formats::spelling_hint(name, known);
    throw not_found("no pool is named " + formats::in_quotes(name) +
                    (hint.empty() ? "; `faust pool ls` lists them" : hint));
  }
  std::erase_if(pools, [&](const auto& pool) {
    return !names.empty() && std::ranges::count(names, pool.name) == 0;
  });
  return pools;
}

void tell_of_sharing(store::client& store, const invocation& line) {
  const bool was_asked =
      hostfiles::checked_sharing("share", line.value("--share").value_or("")) == "true";
  const auto users = store::read_users(store);
  const auto me = std::ranges::find(users, true, &store::user_record::is_you);
  const auto is_shared = [&](const auto& host) {
    return host.users.size() > 1 && host.users[0] == me->name;
  };
  if (me == users.end() || !(was_asked || me->role == "agent" ||
                             std::ranges::any_of(store::read_hosts(store), is_shared)))
    return;
  flush_output();
  tell(
      "users who share a host can reach each other's running jobs, and all that its agent's "
      "account can");
  if (me->role == "agent") return;
  tell(
      fmt::format("here that is also your own login{}; `faust user add NAME --role agent` makes a "
                  "safer one for shared hosts",
                  me->role == "user" ? ", once they have run `faust user trust " + me->name + "`"
                                     : ", an administrator's"));
}

}  // namespace faust::cli
