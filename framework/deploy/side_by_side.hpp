#pragma once

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace faust::deploy {

/// Calls `action`, which must not throw, for 0 to count - 1. An sshd refuses more than ten
/// logins at once, and a bastion sees them all.
template <class Action>
void side_by_side(std::size_t count, Action action) {
  constexpr std::size_t most = 8;
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> threads;
  while (threads.size() < std::min(count, most)) {
    threads.emplace_back([&] {
      for (auto n = next++; n < count; n = next++) action(n);
    });
  }
}

}  // namespace faust::deploy
