#include "agents/keeper/store_tunnel.hpp"

#include <fcntl.h>

#include "agents/log.hpp"
#include "framework/deploy/store_host.hpp"

namespace faust::agent {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using store::clock;

store_tunnel::store_tunnel(store::location where) : where_(std::move(where)) {
  store::make_private_folder(where_.tunnel_folder());
  fs::remove(where_.tunnel_folder() / "problem");
  std::thread(&store_tunnel::run, this).detach();
}

void store_tunnel::hold(bool was_asked) {
  const auto link =
      std::make_shared<deploy::gate_link>(deploy::store_host::load(where_).plan(where_));
  link->ask({"serve", was_asked ? "wake" : ""});
  link->listen(deploy::listen_as_store(where_.tunnel_folder()));
  fs::remove(where_.tunnel_folder() / "problem");
  fs::remove(where_.tunnel_folder() / "asked");
  log::info("connected to " + where_.describe());
  {
    const std::lock_guard lock(mutex_);
    link_ = link;
    changed_.notify_all();
  }
  for (;;) link->await_news();
}

void store_tunnel::run() {
  const auto file = where_.tunnel_folder() / "problem";
  const auto request = where_.tunnel_folder() / "asked";
  const auto needs_login = where_.tunnel_folder() / deploy::needs_login_file;
  std::error_code unreadable;
  for (bool is_first = true;; is_first = false) {
    const bool was_asked = is_first || fs::exists(request, unreadable);
    std::string problem;
    clock::duration pause = 5s;
    fs::remove(needs_login, unreadable);
    try {
      hold(was_asked);
    } catch (const ssh::failure& failure) {
      problem = failure.what();
      // Servers ban those who fail to log in often.
      if (failure.what_kind != ssh::failure::kind::unreachable) pause = 10min;
      if (failure.what_kind == ssh::failure::kind::needs_login)
        store::descriptor::open(needs_login, O_WRONLY | O_CREAT);
    } catch (const std::exception& failure) {
      problem = failure.what();
    }
    std::unique_lock lock(mutex_);
    if (problem != problem_) log::warn(where_.describe() + ": " + problem);
    // A request that came during a try is for the next, which may start a stopped store.
    if (std::exchange(link_, nullptr) || (!was_asked && fs::exists(request, unreadable))) continue;
    static_cast<void>(store::descriptor::open(file, O_WRONLY | O_CREAT | O_TRUNC).write(problem));
    if (was_asked) fs::remove(request, unreadable);
    problem_ = problem;
    changed_.notify_all();
    lock.unlock();

    for (const auto until = clock::now() + pause;
         clock::now() < until && !fs::exists(request, unreadable);)
      std::this_thread::sleep_for(100ms);
  }
}

void store_tunnel::await_connection() {
  std::unique_lock lock(mutex_);
  if (link_) return;
  problem_.clear();
  store::descriptor::open(where_.tunnel_folder() / "asked", O_WRONLY | O_CREAT);
  changed_.wait_for(lock, 45s, [&] { return link_ || !problem_.empty(); });
  if (!link_) throw error(problem_.empty() ? "it does not answer" : problem_);
}

std::vector<std::string> store_tunnel::shut_down() {
  await_connection();
  std::unique_lock lock(mutex_);
  const auto link = link_;
  lock.unlock();
  return link ? link->ask({"shutdown"}, 120s) : throw error("the connection ended");
}

}  // namespace faust::agent
