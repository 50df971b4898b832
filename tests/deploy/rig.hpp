#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <future>
#include <random>

#include "advert/process.hpp"
#include "framework/deploy/tunnel/tunnel.hpp"
#include "tests/support/expectations.hpp"
#include "tests/support/scratch.hpp"

/// Skips the test, except in CI, where nothing may be missing.
#define FAUST_NEEDS(condition, what)                                       \
  if (!(condition)) {                                                      \
    if (faust::store::environment_variable("CI")) FAIL() << "needs " what; \
    GTEST_SKIP() << "needs " what;                                         \
  }

namespace faust::test {

inline std::pair<store::descriptor, store::descriptor> socket_pair() {
  std::array<int, 2> ends{-1, -1};
  ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  return {store::descriptor(ends[0]), store::descriptor(ends[1])};
}

inline std::string noise(std::size_t size, std::uint64_t seed = 1) {
  std::mt19937_64 random(seed);
  std::vector<std::uint64_t> words(size / 8 + 1);
  for (auto& word : words) word = random();
  return {reinterpret_cast<const char*>(words.data()), size};
}

/// One end of a tunnel, running on a thread of its own.
struct running_tunnel {
  running_tunnel(int from, int to, deploy::tunnel::behaviour how = {},
                 std::chrono::milliseconds silence = std::chrono::seconds(60))
      : end(from, to, silence),
        reason(std::async(std::launch::async,
                          [this, kept = std::move(how)] { return end.run(kept); })) {}
  running_tunnel(const running_tunnel&) = delete;
  running_tunnel& operator=(const running_tunnel&) = delete;
  ~running_tunnel() { end.stop(); }

  deploy::tunnel end;
  std::future<std::string> reason;
};

/// Both ends of a tunnel from a socket in `folder` to whatever `connect` makes.
struct tunnel_rig {
  explicit tunnel_rig(std::function<store::descriptor()> connect)
      : far(stream.second.get(), stream.second.get(), {std::move(connect), {}, {}}) {
    near.end.listen(deploy::listen_as_store(folder.path));
  }

  scratch_folder folder;
  std::pair<store::descriptor, store::descriptor> stream = socket_pair();
  running_tunnel near{stream.first.get(), stream.first.get()};
  running_tunnel far;
};

}  // namespace faust::test
