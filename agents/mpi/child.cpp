#include "agents/mpi/child.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <faust/error.hpp>

#include "advert/descriptor.hpp"
#include "advert/process.hpp"
#include "agents/mpi/gang.hpp"
#include "framework/formats/text.hpp"

namespace faust::agent::mpi {

child::~child() {
  if (pid_ <= 0) return;
  ::kill(-pid_, SIGKILL);
  ::kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
}

child child::fork(const std::function<void()>& work) {
  child made;
  made.pid_ = ::fork();
  if (made.pid_ < 0) throw error("cannot start a process: " + store::system_message());
  if (made.pid_ > 0) return made;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  const auto all = all_signals();
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  try {
    work();
  } catch (const std::exception& problem) {
    say(problem.what());
    ::_exit(1);
  }
  ::_exit(0);
}

child child::run(const std::vector<std::string>& command, const std::vector<std::string>& variables,
                 role as) {
  return fork([&] {
    for (const auto& variable : variables) ::putenv(const_cast<char*>(variable.c_str()));
    if (as == role::helper) {
      ::setpgid(0, 0);
      ::dup2(store::descriptor::open("/dev/null", O_RDONLY).get(), STDIN_FILENO);
      ::dup2(STDERR_FILENO, STDOUT_FILENO);
    }
    // Blocked, since mpirun would set handlers for what is only ignored.
    const auto blocked = as == role::helper ? set_of({SIGTERM, SIGCONT}) : set_of({});
    ::sigprocmask(SIG_SETMASK, &blocked, nullptr);
    ::execvp(command[0].c_str(), store::pointers_to(command).data());
    const int problem = errno;
    say(fmt::format("cannot run {}: {}", formats::in_quotes(command[0]),
                    store::system_message(problem)));
    ::_exit(problem == ENOENT ? 127 : 126);
  });
}

std::optional<ending> child::reap() {
  int status = 0;
  if (pid_ <= 0 || ::waitpid(pid_, &status, WNOHANG) != pid_) return std::nullopt;
  pid_ = -1;
  return WIFSIGNALED(status) ? ending::by_signal(WTERMSIG(status)) : ending{WEXITSTATUS(status)};
}

sigset_t set_of(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : signals) sigaddset(&set, number);
  return set;
}

sigset_t all_signals() {
  sigset_t set;
  sigfillset(&set);
  return set;
}

}  // namespace faust::agent::mpi
