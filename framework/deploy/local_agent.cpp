#include "framework/deploy/local_agent.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <faust/error.hpp>
#include <thread>

#include "advert/process.hpp"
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
  store::descriptor::open(folder() / closing_file, O_WRONLY | O_CREAT);
  // A task that saves itself on a signal gets the time of grace for that too.
  return process_.stop(std::chrono::ceil<std::chrono::milliseconds>(2 * grace) + 20s);
}

void local_agent::cancel_allocations() const {
  std::error_code absent;
  if (std::filesystem::is_empty(folder() / allocations_folder, absent) || absent) return;
  auto [said, said_end] = store::descriptor::pipe();
  store::start_detached({{find_agent_program(), cancel_allocations_flag, folder()},
                         store::companion_environment(where_),
                         said_end.get(),
                         -1,
                         std::nullopt});
  said_end.close();
  if (const auto problem = said.read_to_end(); !problem.empty()) throw error(problem);
}

}  // namespace faust::deploy
