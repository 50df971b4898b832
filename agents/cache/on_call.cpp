#include "agents/cache/on_call.hpp"

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

#include "agents/log.hpp"

namespace faust::agent {

struct on_call::state {
  void serve() {
    std::string last_problem;
    std::unique_lock lock(mutex);
    while (std::exchange(called, false)) {
      lock.unlock();
      std::optional<std::chrono::milliseconds> again = std::chrono::seconds(2);
      try {
        again = work();
      } catch (const std::exception& problem) {
        if (std::exchange(last_problem, problem.what()) != problem.what()) log::warn(last_problem);
      }
      lock.lock();
      if (again) woken.wait_for(lock, *again, [&] { return called; });
      called = called || again;
    }
    running = false;
  }

  duty work;
  std::mutex mutex;
  std::condition_variable woken;
  bool called = false;
  bool running = false;
};

on_call::on_call(duty work) : state_(std::make_shared<state>()) { state_->work = std::move(work); }

void on_call::call() const {
  const std::lock_guard lock(state_->mutex);
  state_->called = true;
  state_->woken.notify_one();
  if (!std::exchange(state_->running, true)) std::thread(&state::serve, state_).detach();
}

}  // namespace faust::agent
