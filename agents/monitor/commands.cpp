#include "agents/monitor/commands.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <faust/error.hpp>

#include "advert/descriptor.hpp"
#include "advert/process.hpp"
#include "framework/deploy/programs.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::agent {
namespace {

using std::chrono::steady_clock;

// It is left unreaped, so that its id cannot pass to another process before the group is killed.
bool has_ended(pid_t pid) {
  siginfo_t status{};
  return ::waitid(P_PID, static_cast<id_t>(pid), &status, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         status.si_pid != 0;
}

struct transcript {
  std::size_t most_output = 0;
  std::array<std::string, 2> streams = {};
  bool is_whole = false;
  [[nodiscard]] bool overflows() const {
    return streams[0].size() + streams[1].size() > most_output;
  }
};

// The pipes' end is no sign of the command's: it may close them early, or leave them to a child.
transcript listen(pid_t pid, int out, int err, steady_clock::time_point deadline,
                  std::size_t most_output) {
  transcript heard{most_output};
  std::array<pollfd, 2> pipes{{{out, POLLIN, 0}, {err, POLLIN, 0}}};
  for (int pause = 1; !heard.is_whole && !heard.overflows() && steady_clock::now() < deadline;) {
    const bool ended = has_ended(pid);
    if (::poll(pipes.data(), pipes.size(), ended ? 0 : pause) <= 0) {
      heard.is_whole = ended;
      pause = std::min(pause * 2, 100);
      continue;
    }
    pause = 1;
    for (std::size_t n = 0; n < pipes.size(); ++n) {
      if (pipes.at(n).revents == 0) continue;
      std::array<char, 4096> buffer;
      const ssize_t count = ::read(pipes.at(n).fd, buffer.data(), buffer.size());
      if (count > 0) heard.streams.at(n).append(buffer.data(), static_cast<std::size_t>(count));
      if (count == 0) pipes.at(n).fd = -1;
    }
  }
  return heard;
}

std::string last_words(std::string_view errors) {
  const auto line = formats::split(formats::trimmed(errors), '\n').back();
  return line.empty() ? "" : " (" + formats::printable(line, 200) + ")";
}

}  // namespace

command_runner::command_runner(std::chrono::milliseconds patience)
    : command_runner(patience, store::current_environment(), std::size_t{256} << 10U) {}

command_runner::command_runner(std::chrono::milliseconds patience,
                               std::vector<std::string> environment, std::size_t most_output)
    : patience_(patience), environment_(std::move(environment)), most_output_(most_output) {}

pid_t command_runner::start(const std::vector<std::string>& command, const std::string& folder,
                            int out, int err) {
  const std::lock_guard lock(mutex_);
  if (stopped_) throw error("was not started, since the agent is ending");
  // The shell changes folder, where a hung mount stops only a process that can be killed.
  auto arguments = deploy::faithful_shell();
  arguments.insert(arguments.end(), {"-c", R"(cd "$1" && shift && exec "$@")", "sh", folder});
  arguments.insert(arguments.end(), command.begin(), command.end());
  const auto [pid, problem] =
      deploy::start_child(arguments, environment_, {-1, out, err}, deploy::leads::group);
  if (problem != 0) throw error("could not start: " + store::system_message(problem));
  running_.insert(pid);
  return pid;
}

int command_runner::finish(pid_t group) {
  {
    const std::lock_guard lock(mutex_);
    ::kill(-group, SIGKILL);
    running_.erase(group);
  }
  int status = 0;
  while (::waitpid(group, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

command_runner::outcome command_runner::run(const std::vector<std::string>& command,
                                            const std::string& folder) {
  auto [out, out_end] = store::descriptor::pipe();
  auto [err, err_end] = store::descriptor::pipe();
  const pid_t pid = start(command, folder, out_end.get(), err_end.get());
  out_end.close();
  err_end.close();
  auto heard = listen(pid, out.get(), err.get(), steady_clock::now() + patience_, most_output_);
  const int status = finish(pid);
  if (heard.overflows()) throw error(fmt::format("printed more than {} KiB", most_output_ >> 10U));
  if (!heard.is_whole) {
    throw error("did not end within " +
                formats::format_duration(std::chrono::duration<double>(patience_).count()));
  }
  if (WIFSIGNALED(status))
    throw error("was killed by SIG" + formats::signal_name(WTERMSIG(status)));
  return {WEXITSTATUS(status), std::move(heard.streams[0]), std::move(heard.streams[1])};
}

std::string command_runner::output_of(const std::string& command, const std::string& folder) {
  auto [exit_code, out, err] = run({"/bin/sh", "-c", command, "sh"}, folder);
  if (exit_code != 0) throw error(fmt::format("exited with {}{}", exit_code, last_words(err)));
  return std::move(out);
}

void command_runner::stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  for (const pid_t group : running_) ::kill(-group, SIGKILL);
}

}  // namespace faust::agent
