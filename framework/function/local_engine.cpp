#include "framework/function/local_engine.hpp"

#include <algorithm>
#include <faust/call_options.hpp>
#include <thread>

#include "advert/process.hpp"
#include "framework/function/cell.hpp"
#include "framework/function/exceptions.hpp"
#include "framework/job/progress.hpp"

namespace faust::function::local {
namespace {

using namespace std::chrono_literals;
using job::state;

std::string joined_values(const call& join) {
  array_builder all;
  for (const auto& member : join.parents)
    join.does == call::kind::all ? all.add(member->bytes) : all.add_elements_of(member->bytes);
  return std::move(all).finish();
}

}  // namespace

int cores() {
  const auto granted = std::atoi(store::environment_variable("FAUST_CORES").value_or("").c_str());
  return std::max(granted > 0 ? granted : static_cast<int>(std::thread::hardware_concurrency()), 1);
}

// Never destroyed, as a canceled call may be running yet when the program exits.
engine& engine::instance() {
  static auto* const only = new engine;
  return *only;
}

engine::engine() : free_cores_(cores()) {
  std::atexit([] { instance().finish_at_exit(); });
}

// Calls that were made are run, as they would be through the store.
void engine::finish_at_exit() {
  std::unique_lock lock(mutex_);
  if (!has_core_) changed_.wait(lock, [this] { return unended_.empty(); });
}

// `parent` has just ended; none if the child is new and has none.
void engine::hear(const std::shared_ptr<call>& child, const call* parent,
                  std::vector<ending>& endings) {
  const bool is_done = parent == nullptr || parent->reached == state::done;
  const bool is_last = parent == nullptr || --child->unmet == 0;
  if (child->reached != state::pending) return;
  if (child->does == call::kind::first) {
    const auto failed = [&] {
      return std::ranges::find_if(child->parents,
                                  [](const auto& one) { return one->reached != state::done; });
    };
    if (parent != nullptr && is_done && parent->bytes != nil_cell) {
      endings.push_back({child, state::done, parent->bytes});
    } else if (is_last && failed() != child->parents.end()) {
      endings.push_back({child, state::canceled, (*failed())->bytes});
    } else if (is_last) {
      endings.push_back({child, state::done, std::string(nil_cell)});
    }
  } else if (!is_done) {
    endings.push_back({child, state::canceled, parent->bytes});
  } else if (is_last && std::ranges::all_of(child->parents, [](const auto& one) {
               return one->reached == state::done;
             })) {
    child->body ? void(ready_.emplace(child->turn, child))
                : endings.push_back({child, state::done, joined_values(*child)});
  }
}

// A loop, because a chain may be longer than any stack.
void engine::end(std::vector<ending> endings) {
  for (std::size_t n = 0; n < endings.size(); ++n) {
    auto [one, result, bytes] = std::move(endings[n]);
    const bool had_ended = job::has_ended(one->reached);
    if (result != state::done && (!had_ended || bytes.empty())) {
      for (const auto& callee : std::exchange(one->callees, {})) {
        if (auto living = callee.lock())
          endings.push_back({std::move(living), state::canceled, {}});
      }
    }
    if (had_ended) continue;
    one->bytes = std::move(bytes);
    one->body = nullptr;
    one->reached = result;
    ready_.erase(one->turn);
    unended_.erase(one->turn.second);
    for (const auto& child : std::exchange(one->dependents, {})) hear(child, one.get(), endings);
    for (auto& member : std::exchange(one->parents, {})) {
      if (one->owns_parents && !job::has_ended(member->reached))
        endings.push_back({std::move(member), state::canceled, {}});
    }
  }
  start_threads();
  changed_.notify_all();
}

void engine::add(const std::shared_ptr<call>& one) {
  const std::lock_guard lock(mutex_);
  one->turn = {current_ ? current_->turn.first - 1 : 0, ++added_};
  one->unmet = one->parents.size();
  unended_.emplace(added_, one);
  if (current_) current_->callees.push_back(one);
  std::vector<ending> endings;
  if (canceled_sources_.contains(one->source) || (current_ && current_->reached == state::canceled))
    endings.push_back({one, state::canceled, {}});
  if (one->parents.empty()) hear(one, nullptr, endings);
  for (const auto& parent : one->parents) {
    job::has_ended(parent->reached) ? hear(one, parent.get(), endings)
                                    : parent->dependents.push_back(one);
  }
  endings.empty() ? start_threads() : end(std::move(endings));
}

void engine::run(const std::shared_ptr<call>& one, std::unique_lock<std::mutex>& lock) {
  ending outcome{one, state::done, {}};
  const auto outer = std::exchange(current_, one);
  ready_.erase(current_->turn);
  current_->reached = state::running;
  {
    const auto body = std::exchange(current_->body, nullptr);
    lock.unlock();
    try {
      outcome.bytes = body();
    } catch (...) {
      outcome.state = state::failed;
      outcome.bytes = save_current_exception(this_task::host(), "local").cell;
    }
  }
  lock.lock();
  current_ = outer;
  end({std::move(outcome)});
}

void engine::start_threads() {
  const auto work = [this] {
    std::unique_lock lock(mutex_);
    has_core_ = true;
    while (!ready_.empty() && free_cores_ >= 0) run(std::shared_ptr(ready_.begin()->second), lock);
    ++free_cores_;
    --threads_;
    changed_.notify_all();
  };
  for (auto wanted = ready_.size(); wanted > 0 && free_cores_ > 0; --wanted) {
    std::thread(work).detach();
    --free_cores_;
    ++threads_;
  }
}

// Running the awaited call right here keeps a debugger's stack whole.
std::optional<state> engine::wait(const std::shared_ptr<call>& awaited,
                                  store::clock::time_point deadline) {
  constexpr int deepest_on_one_stack = 200;
  std::unique_lock lock(mutex_);
  const bool is_endless = deadline == store::clock::time_point::max();
  if (has_core_ && is_endless && ready_.contains(awaited->turn) &&
      (awaited->turn.first - 1) % deepest_on_one_stack != 0)
    run(awaited, lock);
  const auto has_ended = [&] { return job::has_ended(awaited->reached); };
  if (has_ended()) return awaited->reached;
  const int lent = has_core_ ? 1 : 0;
  free_cores_ += lent;
  start_threads();
  is_endless ? changed_.wait(lock, has_ended)
             : void(changed_.wait_until(lock, deadline, has_ended));
  free_cores_ -= lent;
  return has_ended() ? std::optional(awaited->reached.load()) : std::nullopt;
}

void engine::cancel(const std::shared_ptr<call>& one) {
  const std::lock_guard lock(mutex_);
  end({{one, state::canceled, {}}});
}

void engine::cancel_source(const std::string& name) {
  const std::lock_guard lock(mutex_);
  canceled_sources_.insert(name);
  std::vector<ending> endings;
  for (const auto& [number, one] : unended_) {
    if (one->source == name) endings.push_back({one, state::canceled, {}});
  }
  end(std::move(endings));
}

bool engine::is_source_canceled(const std::string& name) {
  const std::lock_guard lock(mutex_);
  return canceled_sources_.contains(name);
}

void engine::name(const std::string& selector, const std::shared_ptr<call>& one) {
  const std::lock_guard lock(mutex_);
  named_[selector] = one;
}

std::shared_ptr<call> engine::find(const std::string& selector) {
  const std::lock_guard lock(mutex_);
  return named_.contains(selector) ? named_[selector] : nullptr;
}

void engine::take_a_core() {
  const std::lock_guard lock(mutex_);
  has_core_ = true;
  --free_cores_;
}

bool engine::end_task() {
  std::unique_lock lock(mutex_);
  named_.clear();
  if (threads_ == 0 && unended_.empty()) return true;
  std::vector<ending> endings;
  for (const auto& [number, one] : unended_) endings.push_back({one, state::canceled, {}});
  end(std::move(endings));
  return changed_.wait_for(lock, 100ms, [this] { return threads_ == 0; });
}

std::string call::id() {
  auto own = "local-" + std::to_string(turn.second);
  engine::instance().name(own, shared_from_this());
  return own;
}

state call::state() { return reached; }

std::optional<state> call::wait(store::clock::time_point deadline) {
  return engine::instance().wait(shared_from_this(), deadline);
}

std::string call::value(bool /*is_wanted*/) {
  if (wait(store::clock::time_point::max()) == state::done) return bytes;
  if (!bytes.empty()) raise_saved(bytes);
  throw task_canceled("a local call was canceled");
}

void call::cancel() { engine::instance().cancel(shared_from_this()); }

job::job call::tasks() {
  throw invalid_input("a local call is no job: its output goes where its caller's does");
}

}  // namespace faust::function::local
