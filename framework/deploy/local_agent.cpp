#include "framework/deploy/local_agent.hpp"

#include <fmt/core.h>

#include <faust/error.hpp>
#include <thread>

#include "framework/deploy/agent_settings.hpp"

namespace faust::deploy {

using namespace std::chrono_literals;

std::optional<std::string> local_agent::host() const { return store::read_file(folder() / "host"); }

bool local_agent::ensure_running() const {
  if (pid()) return false;
  agent_settings::load(folder());
  const auto said = store::companion::start(where_, flags_);
  if (said != store::companion_is_ready && said != store::companion_is_running) {
    throw store_unreachable(fmt::format("{} agent cannot start: {}; see {}",
                                        flags_.empty() ? "this machine's" : "its", said,
                                        (folder() / "agent.log").string()));
  }
  return said == store::companion_is_ready;
}

void local_agent::wait_until_registered() const {
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  while (const auto running = pid()) {
    if (store::read_file(folder() / "lock") == std::to_string(*running) ||
        std::chrono::steady_clock::now() > deadline)
      return;
    std::this_thread::sleep_for(5ms);
  }
}

bool local_agent::stop() const {
  if (!pid()) return false;
  const auto grace = std::chrono::duration<double>(agent_settings::load(folder()).grace);
  return process_.stop(std::chrono::ceil<std::chrono::milliseconds>(grace) + 15s);
}

}  // namespace faust::deploy
