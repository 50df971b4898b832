#include "agents/keeper/keeper.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "advert/bridge.hpp"
#include "advert/process.hpp"
#include "agents/keeper/custodian.hpp"
#include "agents/keeper/store_tunnel.hpp"
#include "agents/log.hpp"
#include "framework/deploy/local_agent.hpp"
#include "framework/deploy/shutdown.hpp"
#include "framework/formats/text.hpp"

namespace faust::agent {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using store::clock;

class keeper {
 public:
  explicit keeper(const store::location& where) : where_(where) {
    if (!where.store_host.empty()) tunnel_.emplace(where);
    // Its own client must not look for a keeper, which would let go of the lock.
    context_.where = where;
    context_.store = std::make_shared<store::client>(store::location{where.home, where.external},
                                                     store::client::passive{});
  }

  [[noreturn]] void serve() {
    std::string last_problem;
    for (;;) {
      auto& hints = context_.store->notifications();
      auto pause = 5s;
      const auto mark = hints.arm();
      try {
        reconcile(false, clock::time_point::max());
        revive_agent();
      } catch (const std::exception& problem) {
        if (std::exchange(last_problem, problem.what()) != problem.what()) log::warn(last_problem);
        pause = 1s;
      }
      hints.wait(mark, clock::now() + pause);
    }
  }

  void shut_down() {
    std::vector<std::string> leftovers;
    try {
      if (tunnel_) tunnel_->await_connection();
      reconcile(true, clock::now() + 10s);
    } catch (const error& problem) {
      if (!tunnel_)
        leftovers.push_back(
            fmt::format("agents on other hosts may still be running: {}", problem.what()));
    }
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
    for (const auto& [host, one] : custodians_) one->shut_down();
    const auto deadline = clock::now() + 45s;
    for (const auto& [host, one] : custodians_) {
      if (const auto problem = one->await_shutdown(deadline); !problem.empty())
        leftovers.push_back(fmt::format(
            "the agent on {} may still be running, until it has been idle for an hour: {}", host,
            problem));
    }
    try {
      for (auto& line : tunnel_ ? tunnel_->shut_down() : std::vector<std::string>())
        leftovers.push_back(std::move(line));
    } catch (const error& problem) {
      return store::write_file(where_.keeper_folder() / deploy::store_leftover_file,
                               problem.what());
    }
    store::write_file(where_.keeper_folder() / deploy::leftovers_file,
                      formats::joined(leftovers, "\n"));
  }

 private:
  void reconcile(bool closes, clock::time_point deadline) {
    auto& store = *context_.store;
    const auto name = deploy::keeper_name(where_);
    auto all = store::read_deployments(store, deadline);
    const std::lock_guard lock(mutex_);
    if (is_closing_) return;
    is_closing_ = closes;
    if (context_.store_id.empty()) {
      store::register_keeper(store, name);
      if (where_.external && !tunnel_) context_.direct_uri = store::portable_uri(*where_.external);
      context_.store_id = store::read_store_id(store);
      // What was asked before it registered came with no notice.
      all = store::read_deployments(store, deadline);
    }
    auto earlier = std::exchange(custodians_, {});
    for (const auto& asked : all) {
      if (asked.keeper != name) continue;
      if (auto known = earlier.extract(asked.host)) {
        known.mapped()->update(asked);
        custodians_.insert(std::move(known));
      } else if (!closes || asked.outcome.route) {
        const auto& made = custodians_[asked.host] = std::make_shared<custodian>(context_, asked);
        if (closes) made->shut_down();
        made->start();
      }
    }
    for (const auto& [host, gone] : earlier) gone->release();
  }

  // It tends the store and serves this machine's files.
  void revive_agent() const {
    const deploy::local_agent own(where_);
    if (own.host() && !own.pid() && !where_.is_stopped() &&
        !fs::exists(own.folder() / deploy::dismissal_file))
      own.ensure_running();
  }

  store::location where_;
  std::optional<store_tunnel> tunnel_;
  keeper_context context_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<custodian>> custodians_;
  bool is_closing_ = false;
};

bool was_removed(const store::descriptor& lock) {
  struct stat status {};
  return ::fstat(lock.get(), &status) == 0 && status.st_nlink == 0;
}

}  // namespace

void be_keeper(store::descriptor& starter) {
  sigset_t ending;
  sigemptyset(&ending);
  sigaddset(&ending, SIGTERM);
  sigaddset(&ending, SIGINT);
  ::pthread_sigmask(SIG_BLOCK, &ending, nullptr);

  const auto where = store::location::from_environment();
  const auto lock = store::companion(where.keeper_folder()).take_lock();
  if (!lock) return static_cast<void>(starter.write(store::companion_is_running));
  log::open(where.keeper_folder() / "keeper.log", false);
  log::info(fmt::format("the keeper of FAUST {} starts, as process {}", FAUST_VERSION, ::getpid()));
  for (const auto* file : {deploy::leftovers_file, deploy::store_leftover_file})
    fs::remove(where.keeper_folder() / file);
  keeper self(where);
  const bool only_stops = where.is_stopped();
  if (!only_stops) std::thread(&keeper::serve, &self).detach();
  static_cast<void>(starter.write(store::companion_is_ready));
  starter.close();

  for (const timespec check{2, 0};
       !only_stops && ::sigtimedwait(&ending, nullptr, &check) < 0 && !was_removed(lock);)
    continue;
  try {
    if (where.is_stopped()) self.shut_down();
  } catch (const std::exception& problem) {
    // Its threads still use `self`.
    log::warn(problem.what());
  }
  log::info("the keeper has ended");
  ::_exit(0);
}

}  // namespace faust::agent
