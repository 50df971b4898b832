#pragma once

#include <chrono>
#include <future>
#include <optional>
#include <thread>

namespace faust::agent {

/// The result, or nothing if it takes too long, as on a hung mount. The work then goes on alone,
/// so it must own what it uses.
template <class Work>
auto within(std::chrono::milliseconds patience, Work work) -> std::optional<decltype(work())> {
  std::packaged_task<decltype(work())()> task(std::move(work));
  auto result = task.get_future();
  std::thread thread(std::move(task));
  if (result.wait_for(patience) != std::future_status::ready) {
    thread.detach();
    return std::nullopt;
  }
  thread.join();
  return result.get();
}

}  // namespace faust::agent
