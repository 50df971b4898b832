#include "framework/replicated/lease.hpp"

#include <faust/error.hpp>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "advert/stored_files.hpp"

namespace faust::replicated {
namespace {

using namespace std::chrono_literals;

/// One thread renews all of a process's leases, and exists only while there are some.
struct renewals {
  void serve() {
    std::chrono::duration<double> pause = 200ms;
    for (;;) {
      std::this_thread::sleep_for(pause);
      std::map<std::shared_ptr<store::client>, std::vector<std::int64_t>> by_store;
      {
        const std::lock_guard lock(mutex);
        for (const auto& [token, store] : held) by_store[store].push_back(token);
        is_running = !held.empty();
        if (!is_running) return;
      }
      for (const auto& [store, tokens] : by_store) {
        try {
          pause = std::min(store::renew_leases(*store, tokens) / 4, 5.0) * 1s;
        } catch (const error&) {
          // After an outage of the store, every lease gets a full term.
          pause = 500ms;
        }
      }
    }
  }

  std::mutex mutex;
  std::map<std::int64_t, std::shared_ptr<store::client>> held;
  bool is_running = false;
};

renewals& all_leases() {
  static auto* const all = new renewals;
  return *all;
}

}  // namespace

lease::lease(std::shared_ptr<store::client> store, std::int64_t token)
    : store_(std::move(store)), token_(token) {
  auto& all = all_leases();
  const std::lock_guard lock(all.mutex);
  all.held.emplace(token_, store_);
  if (!std::exchange(all.is_running, true)) std::thread(&renewals::serve, &all).detach();
}

lease::~lease() {
  {
    const std::lock_guard lock(all_leases().mutex);
    all_leases().held.erase(token_);
  }
  try {
    if (ends_it_) store::close_file(*store_, token_, store::clock::now() + 2s);
  } catch (const error&) {
    // It runs out by itself.
  }
}

}  // namespace faust::replicated
