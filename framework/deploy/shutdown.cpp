#include "framework/deploy/shutdown.hpp"

#include "advert/client.hpp"
#include "advert/embedded_server.hpp"
#include "advert/process.hpp"
#include "advert/spaces.hpp"
#include "framework/deploy/local_agent.hpp"
#include "framework/deploy/login.hpp"
#include "framework/deploy/store_host.hpp"
#include "framework/formats/text.hpp"

namespace faust::deploy {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

void regain_store_host(const store::location& where) try {
  if (!where.store_host.empty() && ssh::has_logged_in(control_folder(where)) && ssh::can_ask())
    log_in_to_store_host(where, {});
} catch (const store_unreachable&) {
  // The keeper will meet the same, and report it.
}

// Agents outlive a keeper that was killed, so one is started just to stop them.
bool stop_keeper(const store::location& where) {
  const store::companion keeper(where.keeper_folder());
  const bool is_running = keeper.pid().has_value();
  if (!is_running &&
      (!fs::exists(keeper.folder()) || store::read_file(keeper.folder() / leftovers_file) == ""))
    return false;
  regain_store_host(where);
  if (!is_running) {
    if (const store::embedded_server server(where); !where.external && server.exists())
      server.start(60s);
    store::ensure_keeper(where);
  }
  keeper.stop(3min);
  return true;
}

void note_hosted_spaces(const store::location& where, std::vector<std::string>& notes) try {
  if (!local_agent(where).pid()) return;
  store::client store(where, store::client::passive{});
  std::vector<std::string> names;
  for (const auto& [space, tuples, waiters] :
       store::read_spaces(store, store::clock::now() + 500ms)) {
    if (space.shards > 0 && space.job == 0) names.push_back(space.name);
  }
  if (names.empty()) return;
  notes.push_back("hosted tuple spaces do not outlive their agents: " +
                  formats::printable(formats::joined(names, ", "), 200) +
                  "; `faust tuple ls` shows which are lost");
} catch (const error&) {
  // A store that does not answer must be stopped all the same.
}

}  // namespace

stopped_parts stop_everything(const store::location& where, logins second_factors) {
  stopped_parts stopped;
  if (!fs::exists(where.home)) return stopped;
  const auto alone = where.begin_stopping();
  note_hosted_spaces(where, stopped.leftovers);
  stopped.agent = local_agent(where).stop();
  try {
    local_agent(where).cancel_allocations();
  } catch (const error& problem) {
    stopped.leftovers.emplace_back(problem.what());
  }
  stopped.keeper = stop_keeper(where);
  if (second_factors == logins::closed) ssh::log_out(control_folder(where));
  stopped.store = where.store_host.empty() ? !where.external && store::embedded_server(where).stop()
                                           : stopped.keeper;
  if (!stopped.keeper) return stopped;

  if (const auto problem = store::read_file(where.keeper_folder() / store_leftover_file))
    throw store_unreachable("cannot stop " + where.describe() + ": " + *problem);
  const auto lines =
      store::read_file(where.keeper_folder() / leftovers_file)
          .value_or("the keeper ended before it had stopped its hosts; run `faust down` again");
  for (const auto line : formats::split(lines, '\n')) {
    if (!line.empty()) stopped.leftovers.emplace_back(line);
  }
  return stopped;
}

}  // namespace faust::deploy
