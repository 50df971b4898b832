#include "framework/deploy/ssh/way.hpp"

#include <algorithm>

#include "framework/deploy/ssh/configuration.hpp"
#include "framework/deploy/ssh/host_keys.hpp"
#include "framework/deploy/ssh/keys.hpp"
#include "framework/deploy/ssh/masters.hpp"
#include "framework/deploy/ssh/sockets.hpp"

namespace faust::ssh {
namespace {

transport reach(way legs) {
  const leg& machine = legs.back();
  transport link;
  if (legs.size() > 1) {
    link.below = travel(legs.first(legs.size() - 1), {"", &machine});
  } else if (!machine.proxy_command.empty()) {
    link.below = run_proxy_command(machine);
  }
  link.limit = std::chrono::steady_clock::now() + patience_per_leg;
  link.socket = link.below ? duplicate(link.below->stream()) : connect_to(machine, link.limit);
  return link;
}

std::string key_shown_by(way legs) { return host_key_at(legs.back(), reach(legs)); }

bool may_choose(const leg& machine) {
  return machine.own.through == destination::client::automatic && !system_ssh().empty();
}

bool calls_for_system(way legs) {
  const leg& machine = legs.back();
  if (machine.own.through == destination::client::system) return true;
  return may_choose(machine) && (machine.needs_system_ssh || !live_master(legs).empty() ||
                                 known_keys(machine).has_authority());
}

}  // namespace

std::unique_ptr<command::carrier> travel(way legs, const errand& task) {
  if (!calls_for_system(legs)) {
    try {
      return carry_by_libssh(legs.back(), reach(legs), task);
    } catch (const beyond_libssh&) {
      if (!may_choose(legs.back())) throw;
    }
  }
  try {
    return carry_by_system(legs, task);
  } catch (const failure& problem) {
    throw_explained(problem, legs);
  }
}

void throw_explained(const failure& problem, way legs) {
  for (std::size_t n = 1; problem.what_kind == failure::kind::host_key && n <= legs.size(); ++n) {
    const known_keys known(legs[n - 1]);
    if (n == legs.size() || (live_master(legs.first(n)).empty() && !known.has_authority()))
      known.check(key_shown_by(legs.first(n)));
  }
  throw problem;
}

void accept_host_keys(const destination& where, const std::vector<std::string>& fingerprints) {
  const auto legs = legs_to(where);
  for (std::size_t n = 1; n <= legs.size(); ++n) {
    const leg& machine = legs[n - 1];
    const std::string key = key_shown_by(way(legs).first(n));
    if (known_keys(machine).is_new(key) &&
        std::ranges::count(fingerprints, fingerprint_of(key)) > 0)
      remember_key(machine, key);
    const known_keys known(machine);
    if (!known.has_authority()) known.check(key);
  }
}

std::vector<resolved_hop> route_to(const destination& where) {
  const auto legs = legs_to(where);
  std::vector<resolved_hop> route;
  for (const leg& machine : legs) {
    if (!machine.proxy_command.empty()) {
      throw failure(failure::kind::refused,
                    describe(machine) +
                        ": only its ProxyCommand knows the way there, and another machine cannot "
                        "use that; say it with ProxyJump in ~/.ssh/config");
    }
    const known_keys known(machine);
    auto& keys = route.emplace_back(resolved_hop{machine.plain, machine.own}).plain.host_keys;
    keys = known.trusted();
    if (keys.empty()) known.check(keys.emplace_back(key_shown_by(way(legs).first(route.size()))));
  }
  return route;
}

}  // namespace faust::ssh
