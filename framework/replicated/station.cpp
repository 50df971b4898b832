#include "framework/replicated/station.hpp"

#include <fnmatch.h>

#include <thread>

#include "framework/data/file_names.hpp"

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

// How much of the path the pattern stands for, if any.
std::size_t matched_part(const std::string& pattern, const std::string& path) {
  std::size_t end = 0;
  for (const char c : pattern) {
    if (c == '/' && end != std::string::npos) end = path.find('/', end + 1);
  }
  end = std::min(end, path.size());
  return ::fnmatch(pattern.c_str(), path.substr(0, end).c_str(), FNM_PATHNAME | FNM_PERIOD) == 0
             ? end
             : 0;
}

}  // namespace

std::vector<std::pair<std::string, store::stored_file>> matches_of(const station& at,
                                                                   const std::string& pattern) {
  const bool is_glob = data::has_wildcards(pattern) && !at.names().absent({pattern}).empty();
  const auto top =
      is_glob ? pattern.substr(
                    0, std::max<std::size_t>(pattern.rfind('/', pattern.find_first_of("*?[")), 1))
              : pattern;
  std::vector<std::pair<std::string, store::stored_file>> found;
  for (auto& file :
       at.names().list(top, store::depth::below,
                       is_glob ? pattern.substr(0, pattern.find_first_of("*?[\\")) : "")) {
    const auto end = is_glob ? matched_part(pattern, file.path) : pattern.size();
    if (end == 0 || file.path == "/" || (top == "/" && file.path.starts_with("/.flow-"))) continue;
    auto name = file.path.substr(file.path.rfind('/', end - 1) + 1);
    found.emplace_back(std::move(name), std::move(file));
  }
  if (found.empty() && is_glob)
    throw not_found("nothing matches fs:" + pattern + "; `faust fs ls " + top +
                    "` shows what there is");
  return found;
}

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
