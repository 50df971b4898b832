#include "framework/deploy/store_host.hpp"

#include <fmt/core.h>

#include "advert/reader.hpp"
#include "framework/deploy/agent_settings.hpp"
#include "framework/deploy/local_agent.hpp"
#include "framework/deploy/shutdown.hpp"
#include "framework/formats/shell_words.hpp"
#include "hostfiles/host_file.hpp"

namespace faust::deploy {
namespace {

namespace fs = std::filesystem;

void leave(const store::location& from, const user_wishes& user) {
  if (!from.store_host.empty()) {
    static_cast<void>(local_agent(from).stop());
    store::companion(from.keeper_folder()).stop(std::chrono::seconds(5));
    const auto folder = store_host::load(from).host.folder;
    user.tell(
        fmt::format("{} goes on by itself, but not with hosts that only this machine can log in "
                    "to; `faust up --on {} --folder {}` returns to it",
                    from.describe(), from.store_host, formats::quote_words({folder})));
    return;
  }
  if (!fs::exists(from.store_folder())) return;
  if (local_agent(from).pid()) {
    store::client store(from);
    if (store::has_unfinished_jobs(store)) {
      throw invalid_input(
          "this machine's store has unfinished jobs, and they do not move with it; wait for them, "
          "or "
          "put them by with `faust down`");
    }
  }
  stop_everything(from, logins::kept);
  user.tell(
      "earlier jobs and hosts stay in this machine's store; `faust up --on localhost` returns to "
      "it");
}

template <class Action>
auto on_way_to_store(const store::location& where, Action action) {
  try {
    return action(destination_of(store_host::load(where).host, own_access(), where));
  } catch (const ssh::failure& problem) {
    throw store_unreachable(fmt::format("cannot reach {}: {}", where.describe(), problem.what()));
  }
}

void try_login(const store::location& where, const user_wishes& user) {
  on_way_to_store(where, [&](const ssh::destination& target) {
    with_login(target, user, [&] { const ssh::command trial(target, "exit"); });
  });
  store::write_file(where.store_host_folder() / "agent_socket", own_access().at("agent_socket"));
}

}  // namespace

store_host store_host::load(const store::location& where) {
  const auto read = [&](const char* name) {
    return store::read_file(where.store_host_folder() / name).value_or("");
  };
  return {
      host_in(read(description_file)), {{"agent_socket", read("agent_socket")}}, read("keeper")};
}

gate_link::plan store_host::plan(const store::location& where) const {
  return {where, host, access, true};
}

store::location move_store(const store::location& from, const hostfiles::host& host,
                           const user_wishes& user) {
  if (from.external && from.store_host.empty())
    throw invalid_input(
        "--on makes a store, and FAUST_STORE names one; unset it, or leave out --on");
  const auto folder = from.store_host_folder();
  if (host.url->is_local) {
    if (!from.store_host.empty()) leave(from, user);
    fs::remove(folder / "url");
    return {from.home, std::nullopt};
  }

  const store_host there{host, own_access(), ""};
  auto to = from.on_host(hostfiles::to_url(*host.url));
  const auto link = visit_gate(there.plan(to), user);
  const bool moves =
      to.store_host != from.store_host || host.folder != store_host::load(from).host.folder;
  if (moves) leave(from, user);
  const auto keeper = link->ask({"serve", "wake"}).at(0);
  if (moves && !fs::exists(to.agent_folder() / "settings"))
    agent_settings::load(from.agent_folder()).save(to.agent_folder());

  store::make_private_folder(folder);
  store::write_file(folder / description_file, xml_of(host));
  store::write_file(folder / "agent_socket", there.access.at("agent_socket"));
  store::write_file(folder / "keeper", keeper);
  store::write_file(folder / "url", to.store_host);
  return to;
}

void log_in_to_store_host(const store::location& where, const user_wishes& user) {
  try {
    store::connection(where.uri()).open(store::clock::now() + std::chrono::seconds(3));
  } catch (const store_unreachable&) {
    try_login(where, user);
  }
}

bool mend_store_login(const store::location& where) {
  if (!fs::exists(where.tunnel_folder() / needs_login_file))
    return on_way_to_store(where, ssh::renew_login);
  // Without a way to ask, only another ssh-agent can help; and servers ban those who fail often.
  if (!ssh::can_ask() && store_host::load(where).access == own_access()) return false;
  try_login(where, {});
  return true;
}

}  // namespace faust::deploy
