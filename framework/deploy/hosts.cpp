#include "framework/deploy/hosts.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "framework/deploy/agent_command.hpp"
#include "framework/deploy/agent_settings.hpp"
#include "framework/deploy/keeper_key.hpp"
#include "framework/deploy/local_agent.hpp"
#include "framework/deploy/pools.hpp"
#include "framework/deploy/side_by_side.hpp"
#include "framework/formats/text.hpp"

namespace faust::deploy {
namespace {

using namespace std::chrono_literals;
using store::clock;
using store::deployment;
using store::wanted_host;

const hostfiles::address this_machine{true, "", "localhost", std::nullopt};

constexpr const char* key_note = "has_keeper_key";

bool has_keeper_key(const store::host_access& access) {
  return is_restricted(access) || access.contains(key_note);
}

std::vector<deployment> await_answers(store::client& store, std::int64_t request,
                                      const std::set<std::string>& names,
                                      clock::duration patience) {
  std::vector<deployment> answers;
  store.wait_until(clock::now() + patience, [&](auto /*answer_by*/, auto /*since*/) {
    store::ensure_keeper(store.where());
    answers = store::read_deployments(store);
    std::erase_if(answers, [&](const deployment& one) { return !names.contains(one.host); });
    return std::ranges::all_of(answers,
                               [&](const deployment& one) { return one.answered >= request; });
  });
  for (auto& one : answers) {
    if (one.answered < request)
      one.outcome = {"deploying", "its keeper, " + one.keeper + ", has not answered yet", {}, {}};
  }
  return answers;
}

// An agent that was running all along may still be finding its way back through a new tunnel.
void await_leases(store::client& store, const std::map<std::string, deployment>& answers) {
  store.wait_until(clock::now() + 15s, [&](auto /*answer_by*/, auto /*since*/) {
    return std::ranges::none_of(store::read_hosts(store), [&](const store::host_record& host) {
      return (host.state == "lost" || host.state == "down") && answers.contains(host.name) &&
             answers.at(host.name).outcome.state == "running";
    });
  });
}

void share_this_machine(store::client& store) {
  const local_agent own(store.where());
  const auto file = own.folder() / yield_file;
  const bool is_shared =
      std::ranges::any_of(store::read_deployments(store), [&](const deployment& one) {
        return one.wanted && one.keeper == keeper_name(store.where()) && one.host != own.host() &&
               host_in(one.description).url->is_local;
      });
  if (is_shared == std::filesystem::exists(file)) return;
  is_shared ? store::write_file(file, "") : static_cast<void>(std::filesystem::remove(file));
  if (own.pid() && own.host()) ask_agent(store, *own.host(), "reload", 15s);
}

class campaign {
 public:
  campaign(store::client& store, const user_wishes& user)
      : store_(store), where_(store.where()), user_(user) {
    if (!where_.store_host.empty()) hub_ = store_host::load(where_);
    for (auto& one : store::read_deployments(store)) {
      if (has_keeper_key(one.access)) keyed_.insert(one.host);
      earlier_[one.host] = std::move(one);
    }
  }

  void want(hostfiles::host host) {
    const auto settings = agent_settings::load(where_.agent_folder());
    if (!host.lease && settings.lease != agent_settings().lease) host.lease = settings.lease;
    // A list of a lab's machines may well have the one that it is used on.
    if (host.name == local_agent(where_).host() && host.url->host.starts_with(host.name) &&
        !host.url->port)
      host.url = this_machine;
    wanted_host wanted{host.name, host.site, keeper_name(where_), xml_of(host), own_access()};
    if (hub_ && !host.url->is_local) {
      wanted.keeper = hub_->keeper;
      wanted.access = {};
      if (is_hub(host)) {
        if (!host.folder.empty() && host.folder != hub_->host.folder) {
          throw invalid_input(fmt::format(
              "{0} has the store, and its agent is in the store's folder; `faust up --on {0} "
              "--folder PATH` starts a new store in another",
              host.name));
        }
        host.url = this_machine;
        wanted.description = xml_of(host);
      } else if (const auto before = earlier_.find(host.name);
                 before != earlier_.end() && is_restricted(before->second.access) &&
                 before->second.outcome.state != "failed" &&
                 host_in(before->second.description).url == host.url) {
        wanted.access = before->second.access;
      } else {
        keyless_.push_back(host.name);
      }
    }
    wanted_[host.name] = std::move(wanted);
  }

  void want_remembered() {
    for (const auto& [name, one] : earlier_) {
      const bool is_mine = one.keeper == keeper_name(where_);
      if (wanted_.contains(name) || !one.wanted ||
          !(is_mine || (hub_ && one.keeper == hub_->keeper)))
        continue;
      const auto host = host_in(one.description);
      wanted_[name] = {name, host.site, one.keeper, one.description,
                       is_mine ? own_access() : one.access};
      if (hub_ && is_mine && !host.url->is_local) keyless_.push_back(name);
    }
  }

  std::vector<deployment> run(const std::vector<store::link_record>& links) {
    accept_host_keys();
    renew_logins();
    auto all = try_changes();
    if (!keyless_.empty() && user_.allows_keeper_key(keyless_)) hand_to_hub();
    ask(links, [](const deployment&) { return true; });
    if (hub_) ask({}, [this](const deployment& last) { return take_from_hub(last); });
    ask({}, [this](const deployment& last) { return log_in(last); });
    if (!answers_.empty()) await_leases(store_, answers_);

    std::vector<std::string> tied;
    for (auto& [name, answer] : answers_) {
      if (hub_ && answer.keeper != hub_->keeper && answer.outcome.route == "tunnel")
        tied.push_back(name);
      all.push_back(std::move(answer));
    }
    if (!tied.empty()) {
      user_.tell(
          fmt::format("{} cannot log in to {}, which will get work only while this machine is on; "
                      "`faust up --keeper-key` "
                      "gives it a restricted key for them",
                      hub_->host.name, formats::joined(tied, ", ")));
    }
    return all;
  }

 private:
  [[nodiscard]] bool is_hub(const hostfiles::host& host) const {
    auto url = *host.url;
    if (url.user.empty() && host.name == hub_->host.name) url.user = hub_->host.url->user;
    return url == hub_->host.url;
  }

  [[nodiscard]] ssh::destination destination_for(const wanted_host& host) const {
    return destination_of(host_in(host.description), own_access(), where_);
  }

  void accept_host_keys() {
    for (const auto& [name, host] : wanted_) {
      try {
        if (!user_.accepted_keys.empty() && !host_in(host.description).url->is_local)
          ssh::accept_host_keys(destination_for(host), user_.accepted_keys);
      } catch (const ssh::failure&) {
        // The keeper will meet the same, and report it.
      }
    }
  }

  void renew_logins() {
    std::vector<ssh::destination> targets;
    for (const auto& [name, host] : wanted_) {
      if (earlier_.contains(name) && host.keeper == keeper_name(where_) &&
          !host_in(host.description).url->is_local)
        targets.push_back(destination_for(host));
    }
    side_by_side(targets.size(), [&](std::size_t n) {
      try {
        ssh::renew_login(targets[n]);
      } catch (const std::exception& problem) {
        user_.tell(problem.what());
      }
    });
  }

  // A slip in a new description must not cost a host that works. Returns the changes that it drops.
  std::vector<deployment> try_changes() {
    std::vector<deployment> changed;
    for (const auto& [name, before] : earlier_) {
      const bool is_reached_from_here =
          before.keeper == keeper_name(where_) || is_restricted(before.access);
      if (before.wanted && before.outcome.state == "running" && is_reached_from_here &&
          wanted_.contains(name) && wanted_[name].description != before.description)
        changed.push_back(before);
    }
    side_by_side(changed.size(), [&](std::size_t n) {
      const auto& description = wanted_.at(changed[n].host).description;
      auto& problem = changed[n].outcome.problem;
      try {
        problem = visit_gate({where_, host_in(description), own_access()}, user_)
                      ->ask({"check", description})
                      .at(0);
      } catch (const error& failure) {
        problem = failure.what();
      }
    });
    std::erase_if(changed, [](const deployment& one) { return one.outcome.problem.empty(); });
    for (auto& one : changed) {
      one.outcome = {"failed",
                     formats::printable(one.outcome.problem) + ". It keeps its earlier description",
                     {},
                     {}};
      wanted_.erase(one.host);
      std::erase(keyless_, one.host);
    }
    return changed;
  }

  void hand_to_hub() {
    const auto gate = visit_gate(store_host{hub_->host, own_access(), ""}.plan(where_), user_);
    const auto store_id = store::read_store_id(store_);
    side_by_side(keyless_.size(), [&](std::size_t n) {
      auto& host = wanted_.at(keyless_[n]);
      try {
        host.access = authorize_keeper(where_, *gate, host_in(host.description),
                                       keeper_key_tag(store_id, host.name), user_);
        host.keeper = hub_->keeper;
      } catch (const error& problem) {
        user_.tell(
            fmt::format("{} gets no key for {}: {}", hub_->host.name, host.name, problem.what()));
      }
    });
  }

  bool take_from_hub(const deployment& last) {
    auto& host = wanted_.at(last.host);
    const bool was_keyless = std::ranges::count(keyless_, last.host) > 0;
    if (last.outcome.state == "running" || host.keeper != hub_->keeper || !was_keyless)
      return false;
    if (is_restricted(host.access)) {
      keyed_.insert(host.name);
      user_.tell(fmt::format("from {}: {}", hub_->host.name, last.outcome.problem));
    }
    host.keeper = keeper_name(where_);
    host.access = own_access();
    return true;
  }

  bool log_in(const deployment& last) {
    if (last.outcome.state != "needs login" || last.keeper != keeper_name(where_)) return false;
    try {
      ssh::log_in(destination_for(wanted_.at(last.host)));
      return true;
    } catch (const ssh::failure& problem) {
      answers_[last.host].outcome.problem = problem.what();
      return false;
    }
  }

  template <class Choose>
  void ask(const std::vector<store::link_record>& links, Choose is_due) {
    std::vector<wanted_host> hosts;
    std::set<std::string> names;
    for (const auto& [name, host] : wanted_) {
      if (!is_due(answers_[name].host.empty() ? deployment{name, "", "", {}, true, 0, 0, {}}
                                              : answers_[name]))
        continue;
      hosts.push_back(host);
      if (keyed_.contains(name)) hosts.back().access[key_note] = "yes";
      names.insert(name);
    }
    if (hosts.empty() && links.empty()) return;
    const auto request = store::want_hosts(store_, hosts, links);
    if (hosts.empty()) return;
    store::ensure_keeper(where_);
    share_this_machine(store_);
    for (auto& answer : await_answers(store_, request, names, 15min))
      answers_[answer.host] = std::move(answer);
  }

  store::client& store_;
  const store::location& where_;
  const user_wishes& user_;
  std::optional<store_host> hub_;
  std::map<std::string, deployment> earlier_;
  std::map<std::string, wanted_host> wanted_;
  std::vector<std::string> keyless_;  // the store's host has no key of its own for these
  std::set<std::string>
      keyed_;  // these have a key of its in authorized_keys, even if it is not used
  std::map<std::string, deployment> answers_;
};

}  // namespace

void check_deployable(const hostfiles::host_file& file) {
  if (file.hosts.empty() ||
      std::ranges::any_of(file.hosts, [](const auto& host) { return host.url.has_value(); }))
    return;
  const auto& name = file.hosts[0].name;
  throw invalid_input(fmt::format(
      R"({0}no host has a url; add one, like url="ssh://{1}" or url="fork://localhost")",
      file.places.contains(name) ? file.places.at(name) + ": " : "", name));
}

std::vector<deployment> add_hosts(store::client& store, hostfiles::host_file file,
                                  bool and_remembered, const user_wishes& user) {
  check_deployable(file);
  campaign hosts(store, user);
  for (auto& host : file.hosts) {
    if (host.url) {
      hosts.want(host);
    } else {
      user.tell(fmt::format("{}: {} has no url, so it is not deployed", file.places[host.name],
                            host.name));
    }
  }
  if (and_remembered) hosts.want_remembered();
  std::vector<store::link_record> links;
  for (const auto& [from, to, bandwidth, latency] : file.links)
    links.push_back({from, to, "declared", "", bandwidth, latency});
  auto outcomes = hosts.run(links);
  for (const auto& one : outcomes) {
    const auto head = std::ranges::find(file.hosts, one.host, &hostfiles::host::name);
    if (head == file.hosts.end() || one.outcome.state == "failed") continue;
    for (const auto& pool : adopt_queues(store, *head))
      user.tell(
          fmt::format("the queue {} of {} is not used: {}", pool.queue, pool.host, pool.refusal));
  }
  return outcomes;
}

store::host_burden await_drained(store::client& store, const std::string& name, bool and_tasks) {
  store::host_burden left;
  store.wait_until(clock::time_point::max(), [&](auto /*answer_by*/, auto /*since*/) {
    left = store::drain_host(store, name, true);
    return (left.files + left.moving_shards == 0 && (left.tasks == 0 || !and_tasks)) || !left.is_up;
  });
  return left;
}

void remove_host(store::client& store, const std::string& name, bool by_force,
                 const user_wishes& user) {
  const local_agent own(store.where());
  if (name == own.host() && !std::filesystem::exists(own.folder() / description_file))
    throw invalid_input(name +
                        " is this machine's own agent; `faust up --cores 0` keeps tasks off it");
  std::vector<std::string> pools;
  for (const auto& pool : store::read_pools(store, name)) pools.push_back(pool.name);
  for (const auto& pool : remove_pools(store, pools)) {
    if (!by_force) {
      throw invalid_input(
          fmt::format("{0} has yet to cancel the allocations of the pool {1}; start its agent with "
                      "`faust host add {0}`, or leave them with --force",
                      name, pool.name));
    }
  }
  for (const auto& pool : pools) user.tell("its pool " + pool + " goes with it");
  const auto left = by_force ? store::host_burden{} : await_drained(store, name, false);
  if (left.is_up && left.stranded_shards > 0) {
    throw invalid_input(fmt::format(
        "{} has {} of tuples that no other host can take; add one, remove their spaces with "
        "`faust tuple rm`, or give them up with --force",
        name, formats::counted(left.stranded_shards, "shard")));
  }
  if (left.files > 0) {
    throw invalid_input(
        fmt::format("{0} has the only copy of {1}, and its agent is not running; start that with "
                    "`faust host add {0}`, or give them up with --force",
                    name, formats::counted(left.files, "file")));
  }
  const auto request = store::want_hosts(store, {{name, "", "", "", {}, false}});
  for (const auto& last : await_answers(store, request, {name}, 45s)) {
    if (!last.outcome.problem.empty() && last.outcome.route)
      user.tell(fmt::format("the agent on {} is stopped once it can be reached: {}", name,
                            last.outcome.problem));
    try {
      if (has_keeper_key(last.access) && !store.where().store_host.empty())
        revoke_keeper(store.where(), host_in(last.description),
                      keeper_key_tag(store::read_store_id(store), name), user);
    } catch (const error& problem) {
      user.tell(fmt::format("the keeper's key is still in ~/.ssh/authorized_keys on {}: {}", name,
                            problem.what()));
    }
  }
  if (const auto logs = store::remove_host(store, name); logs > 0) {
    user.tell(fmt::format(
        "all but the end of {} stays on {}; `faust logs` has it again if you add the host again",
        formats::counted(logs, "long log"), name));
  }
  share_this_machine(store);
}

}  // namespace faust::deploy
