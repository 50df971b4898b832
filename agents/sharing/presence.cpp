#include "agents/sharing/presence.hpp"

#include <fmt/core.h>
#include <glob.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

#include <atomic>
#include <cmath>
#include <ctime>
#include <faust/error.hpp>
#include <span>
#include <thread>
#include <utility>

#include "agents/log.hpp"
#include "agents/monitor/commands.hpp"
#include "agents/monitor/machine.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::agent {
namespace {

// A terminal is read, and so has a new time of access, whenever someone types on it.
std::int64_t idle_time_of_devices(std::time_t now) {
  struct sysinfo system {};
  ::sysinfo(&system);
  std::int64_t idle = system.uptime;
  glob_t found{};
  ::glob("/dev/{pts/[0-9]*,tty[0-9]*,input/*}", GLOB_BRACE | GLOB_NOSORT, nullptr, &found);
  for (const char* device : std::span(found.gl_pathv, found.gl_pathc)) {
    struct stat status {};
    if (::stat(device, &status) == 0 && S_ISCHR(status.st_mode))
      idle = std::min(idle, std::max<std::int64_t>(now - status.st_atime, 0));
  }
  ::globfree(&found);
  return idle;
}

}  // namespace

struct presence::asking {
  // If it fails, the owner is taken to be there.
  void run() {
    try {
      const auto answer = runner.output_of(command);
      const auto seconds = formats::real_within(formats::trimmed(answer), 0, 1e15);
      if (!seconds)
        throw error("it printed " + formats::in_quotes(answer) + ", and no number of seconds");
      idle = static_cast<std::int64_t>(*seconds);
      has_failed = false;
    } catch (const std::exception& problem) {
      idle = 0;
      if (!std::exchange(has_failed, true))
        log::warn(std::string("idle_command: ") + problem.what());
    }
    is_under_way = false;
  }

  std::string command;
  command_runner runner{std::chrono::seconds(10)};
  std::atomic<std::int64_t> idle = 0;
  std::atomic<bool> is_under_way = false;
  bool has_failed = false;
};

presence::presence(std::string idle_command) {
  if (idle_command.empty()) return;
  asking_ = std::make_shared<asking>();
  asking_->command = std::move(idle_command);
}

std::int64_t presence::ask() const {
  if (!asking_->is_under_way.exchange(true)) std::thread([own = asking_] { own->run(); }).detach();
  return asking_->idle;
}

readings presence::measure(std::chrono::steady_clock::time_point now, int busy_cores) {
  // It decays as the kernel's load average does, so that the two can be subtracted.
  const std::chrono::duration<double> passed = now - std::exchange(measured_at_, now);
  task_load_ = busy_cores + (task_load_ - busy_cores) * std::exp(-passed.count() / 60);
  const auto moment = std::time(nullptr);
  std::tm local{};
  ::localtime_r(&moment, &local);
  auto found = measure_machine();
  found.insert({{"keyboard_idle", std::to_string(asking_ ? ask() : idle_time_of_devices(moment))},
                {"task_load", fmt::format("{:.2f}", task_load_)},
                {"clock_minute", std::to_string(local.tm_hour * 60 + local.tm_min)},
                {"clock_day", std::to_string(local.tm_wday)}});
  return found;
}

}  // namespace faust::agent
