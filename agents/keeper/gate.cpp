#include "agents/keeper/gate.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "advert/bridge.hpp"
#include "advert/bytes.hpp"
#include "agents/monitor/inspection.hpp"
#include "framework/deploy/gate_link.hpp"
#include "framework/deploy/local_agent.hpp"
#include "framework/deploy/shutdown.hpp"
#include "framework/formats/text.hpp"
#include "hostfiles/host_file.hpp"

namespace faust::agent {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using deploy::gate_message;

bool logs_in(const std::string& uri, const std::string& store_id) {
  try {
    return !uri.empty() && store::read_store_id(uri, store::clock::now() + 3s) == store_id;
  } catch (const error&) {
    return false;
  }
}

class gate {
 public:
  gate(int from_keeper, int to_keeper, bool is_local)
      : link_(from_keeper, to_keeper, deploy::gate_silence), is_local_(is_local) {}

  void run() {
    // A request may need the tunnel, so it cannot be answered on the tunnel's thread.
    link_.run({[this] {
                 return serves_store_ ? store::open_bridge(where_.uri())
                                      : throw error("no store is served here");
               },
               [this](const std::string& request) {
                 std::thread(&gate::answer, this, store::unpack(request)).detach();
               },
               [this] { watch(); }});
  }

 private:
  void answer(const gate_message& request) {
    const std::lock_guard lock(mutex_);
    try {
      auto operands = perform(request);
      operands.insert(operands.begin(), "ok");
      link_.send(store::pack(operands));
    } catch (const std::exception& problem) {
      link_.send(store::pack({"failed", problem.what()}));
    }
  }

  gate_message perform(const gate_message& request) {
    const auto& verb = request.at(0);
    if (verb == "start") return start(request.at(1), request.at(2), request.at(3));
    if (verb == "reaches") return reaches_for(request.at(1), request.at(2), request.at(3));
    if (verb == "stop") return stop(request.at(1), request.at(2), request.at(3) == "forget");
    if (verb == "probe") return {deploy::xml_of(named(describe_machine()))};
    if (verb == "check") {
      const auto found = check_fit(deploy::host_in(request.at(1)), true);
      return {formats::joined(found.problems, "\n"), formats::joined(found.notes, "\n")};
    }
    if (verb == "serve") return serve(request.at(1) == "wake");
    if (verb == "key") return key(request.at(1));
    if (verb == "shutdown" && serves_store_) return deploy::stop_everything(where_).leftovers;
    throw error("the agent on this host is too old to " + formats::in_quotes(verb));
  }

  static hostfiles::host named(hostfiles::host description) {
    description.name = "probed";
    return description;
  }

  [[nodiscard]] deploy::local_agent agent_for(const std::string& store_id,
                                              const std::string& name) const {
    hostfiles::check_host_name(name);
    if (deploy::local_agent own(where_); is_local_ && own.host() == name) return own;
    return {where_, where_.home / "agents" /
                        fmt::format("{}.{}.{}", store::machine_name(), store_id, name)};
  }

  // An earlier gate may be waiting on a connection that is dead.
  void open_tunnel(const fs::path& folder) {
    if (lock_) return;
    const store::companion self(folder / "gate");
    for (int tries = 0; !(lock_ = self.take_lock()); self.stop(1s)) {
      if (++tries == 5) throw error("another keeper is deploying this host");
    }
    link_.listen(deploy::listen_as_store(folder));
  }

  // Whether an agent that is yet to start could use the store's address.
  [[nodiscard]] gate_message reaches_for(const std::string& store_id, const std::string& name,
                                         const std::string& address) const {
    return {!is_local_ && !agent_for(store_id, name).pid() && store::answers_at(address) ? "yes"
                                                                                         : "no"};
  }

  // Answers with the route to the store, and whether a running agent has a new description to read.
  gate_message start(const std::string& store_id, const std::string& description,
                     const std::string& direct_uri) {
    const auto host = deploy::host_in(description);
    watched_.reset();
    const auto agent = agent_for(store_id, host.name);
    const auto& folder = agent.folder();
    store::make_private_folder(folder);
    const bool is_running = agent.pid().has_value();
    const auto tunnel_uri = store::socket_uri(folder);
    if (!is_local_) {
      open_tunnel(folder);
      if (!is_running)
        store::write_file(folder / deploy::address_file,
                          logs_in(direct_uri, store_id) ? direct_uri : tunnel_uri);
    }
    const bool is_new = store::read_file(folder / deploy::description_file) != description;
    if (is_new && is_running) {
      if (const auto misfits = check_fit(host, false).problems; !misfits.empty())
        throw error(
            "its agent goes on as it was, as the new description does not fit the machine: " +
            formats::joined(misfits, "; "));
    }
    if (is_new) store::write_file(folder / deploy::description_file, description);
    if (!agent.ensure_running()) agent.wait_until_registered();
    watched_ = agent;
    return {is_local_                                                       ? "local"
            : store::read_file(folder / deploy::address_file) == tunnel_uri ? "tunnel"
                                                                            : "direct",
            is_new && is_running ? "reload" : ""};
  }

  gate_message stop(const std::string& store_id, const std::string& name, bool forget) {
    watched_.reset();
    const auto agent = agent_for(store_id, name);
    if (agent.pid() && !is_local_) open_tunnel(agent.folder());
    static_cast<void>(agent.stop());
    std::error_code absent;
    fs::remove(agent.folder() / deploy::address_file, absent);
    if (forget) fs::remove(agent.folder() / deploy::description_file, absent);
    agent.cancel_allocations();
    return {};
  }

  gate_message serve(bool wakes) {
    if (where_.external)
      throw error("FAUST on that host is set to use another store; give the host another `folder`");
    if (!wakes && where_.is_stopped()) throw error("it was stopped by `faust down`");
    const store::client store(where_);
    const deploy::local_agent own(where_);
    // It is there to tend the store, and takes tasks only if a host file says so.
    if (!own.host()) {
      store::make_private_folder(own.folder());
      store::write_file(own.folder() / deploy::yield_file, "");
    }
    own.ensure_running();
    store::ensure_keeper(where_);
    serves_store_ = true;
    return {deploy::keeper_name(where_)};
  }

  [[nodiscard]] gate_message key(const std::string& host) const {
    hostfiles::check_host_name(host);
    const auto folder = where_.keeper_folder() / "keys";
    store::make_private_folder(folder);
    return {folder / host, ssh::ensure_key(folder / host)};
  }

  void watch() {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (lock && serves_store_ && where_.is_stopped()) link_.stop();
    if (!lock || !watched_ || watched_->pid()) return;
    link_.send(store::pack(
        {"news", fs::exists(watched_->folder() / deploy::dismissal_file) ? "dismissed" : "died"}));
    watched_.reset();
  }

  deploy::tunnel link_;
  bool is_local_;
  store::location where_ = store::location::from_environment();
  std::atomic<bool> serves_store_ = false;
  std::mutex mutex_;
  store::descriptor lock_;
  std::optional<deploy::local_agent> watched_;
};

}  // namespace

void be_gate(int from_keeper, int to_keeper, bool is_local) {
  gate self(from_keeper, to_keeper, is_local);
  const auto greeting = fmt::format("\n{}\n", deploy::gate_greeting);
  if (::write(to_keeper, greeting.data(), greeting.size()) > 0) self.run();
  ::_exit(0);
}

}  // namespace faust::agent
