#include "agents/keeper/custodian.hpp"

#include <fmt/core.h>

#include <semaphore>

#include "advert/bridge.hpp"
#include "agents/log.hpp"
#include "framework/deploy/agent_command.hpp"
#include "framework/formats/text.hpp"
#include "hostfiles/host_file.hpp"

namespace faust::agent {
namespace {

using namespace std::chrono_literals;
using store::clock;

constexpr clock::duration until_asked = 24h * 365;
// Servers ban those who fail to log in often.
constexpr clock::duration after_refusal = 10min;

// An sshd refuses more than ten logins at once, and a bastion sees them all.
std::counting_semaphore<8> logins(8);

clock::duration doubled(clock::duration first, int times, clock::duration most) {
  return std::min(first * (1 << std::min(times, 20)), most);
}

std::string place_of(const hostfiles::host& host) {
  return hostfiles::to_url(*host.url) + " " + host.folder;
}

}  // namespace

void custodian::start() { std::thread(&custodian::run, shared_from_this()).detach(); }

void custodian::update(store::deployment asked) {
  {
    const std::lock_guard lock(mutex_);
    if (asked.request == asked_.request) return;
    asked_ = std::move(asked);
  }
  give(order::keep);
}

void custodian::release() { give(order::release); }
void custodian::shut_down() { give(order::shut_down); }

void custodian::give(order next) {
  const std::lock_guard lock(mutex_);
  order_ = next;
  has_news_ = true;
  if (link_) link_->interrupt();
  changed_.notify_all();
}

std::string custodian::await_shutdown(clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  // An agent that never started cannot be left over.
  if (!asked_.outcome.route && !link_) return "";
  if (!asked_.wanted && !link_) return "";
  return changed_.wait_until(lock, deadline, [&] { return finished_; }) ? last_problem_
                                                                        : "it does not answer";
}

void custodian::run() {
  std::unique_lock lock(mutex_);
  while (order_ != order::release && !finished_) {
    const auto asked = asked_;
    const bool shuts_down = order_ == order::shut_down;
    if (std::exchange(has_news_, false)) setbacks_ = 0;
    lock.unlock();
    const auto pause = attend(asked, shuts_down);
    lock.lock();
    finished_ = shuts_down && pause > 0s;
    changed_.notify_all();
    if (!shuts_down) changed_.wait_for(lock, pause, [&] { return has_news_; });
  }
  lock.unlock();
  disconnect();
}

std::shared_ptr<deploy::gate_link> custodian::connect(const store::deployment& asked) {
  const auto host = deploy::host_in(asked.description);
  if (link_ && place_ != place_of(host)) {
    link_->ask({"stop", context_.store_id, asked.host, "forget"});
    disconnect();
  }
  if (link_ && deploy::is_restricted(asked.access) && access_ != asked.access) disconnect();
  place_ = place_of(host);
  access_ = asked.access;
  if (link_) return link_;
  // Hosts that are down must not hold up the rest, so the wait for a turn is bounded.
  bool has_turn = !host.url->is_local && logins.try_acquire_for(3s);
  const auto end_turn = [&] {
    if (std::exchange(has_turn, false)) logins.release();
  };
  try {
    auto link = std::make_shared<deploy::gate_link>(
        deploy::gate_link::plan{context_.where, host, asked.access, false, true, end_turn});
    copied_ = link->installation().copied;
    const std::lock_guard lock(mutex_);
    if (has_news_) link->interrupt();
    return link_ = link;
  } catch (...) {
    end_turn();
    throw;
  }
}

void custodian::disconnect() {
  std::unique_lock lock(mutex_);
  const auto link = std::exchange(link_, nullptr);
  lock.unlock();
}

custodian::delay custodian::keep(const store::deployment& asked, deploy::gate_link& link) {
  const auto& uri = context_.direct_uri;
  const bool is_direct =
      !uri.empty() &&
      link.ask({"reaches", context_.store_id, asked.host, store::without_password(uri)}).at(0) ==
          "yes";
  const auto started =
      link.ask({"start", context_.store_id, asked.description, is_direct ? uri : ""});
  if (started.at(1) == "reload") {
    const auto reply = deploy::ask_agent(*context_.store, asked.host, "reload", 15s).value_or("ok");
    if (reply != "ok") throw error("its agent does not take the new description: " + reply);
  }
  report(asked, {"running", "", started.at(0), std::exchange(copied_, 0)});
  const auto since = clock::now();
  const auto settle = [&] { setbacks_ = clock::now() - since > 30s ? 0 : setbacks_; };
  try {
    const auto news = link.await_news();
    settle();
    if (!news) return 0s;
    log::warn(fmt::format("{}: its agent {}", asked.host,
                          *news == "died" ? "died" : "was told to terminate"));
    return *news == "died" ? doubled(50ms, setbacks_++, 1min) : until_asked;
  } catch (const deploy::link_lost&) {
    settle();
    throw;
  }
}

// Returns how long to wait before the next try.
custodian::delay custodian::attend(const store::deployment& asked, bool shuts_down) {
  const bool had_link = link_ != nullptr;
  try {
    const auto link = connect(asked);
    if (asked.wanted && !shuts_down) return keep(asked, *link);
    link->ask({"stop", context_.store_id, asked.host, asked.wanted ? "" : "forget"});
    report(asked, {"running", "", {}, {}});
    return until_asked;
  } catch (const ssh::failure& problem) {
    using kind = ssh::failure::kind;
    const auto why = problem.what_kind;
    report(asked, {why == kind::unreachable   ? "unreachable"
                   : why == kind::needs_login ? "needs login"
                                              : "failed",
                   problem.what(),
                   {},
                   {}});
    ++setbacks_;
    return why != kind::unreachable ? after_refusal
                                    : doubled(125ms, setbacks_, setbacks_ < 60 ? 3s : 30s);
  } catch (const deploy::link_lost& problem) {
    log::warn(fmt::format("{}: {}", asked.host, problem.what()));
    disconnect();
    if (had_link || setbacks_++ == 0) return 0s;
    report(asked, {"unreachable", problem.what(), {}, {}});
    return doubled(50ms, setbacks_, 30s);
  } catch (const std::exception& problem) {
    report(asked, {"failed", problem.what(), {}, {}});
    return doubled(2s, setbacks_++, after_refusal);
  }
}

void custodian::report(const store::deployment& asked, const store::deployment_outcome& outcome) {
  auto told = outcome;
  told.problem = formats::printable(outcome.problem);
  {
    const std::lock_guard lock(mutex_);
    if (told.route) asked_.outcome.route = told.route;
    if (std::exchange(last_problem_, told.problem) != told.problem || told.route)
      log::info(
          fmt::format("{}: {} {}", asked.host, told.state, told.route.value_or(told.problem)));
  }
  try {
    store::report_deployment(*context_.store, asked, told);
  } catch (const error& problem) {
    log::warn(problem.what());
  }
}

}  // namespace faust::agent
