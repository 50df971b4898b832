#include "agents/execute/nursery.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <faust/error.hpp>

#include "agents/execute/process_tree.hpp"
#include "agents/execute/shepherd.hpp"

namespace faust::agent {
namespace {

using store::descriptor;

using store::socket_pair;

void take_own_name(char** argv) {
  if (argv[0] == nullptr) return;
  char* end = argv[0];
  for (char** argument = argv; *argument != nullptr; ++argument)
    end = *argument + std::strlen(*argument);
  std::strncpy(argv[0], "faust-shepherd", static_cast<std::size_t>(end - argv[0]));
  ::prctl(PR_SET_NAME, "faust-nursery");
}

void reap(std::set<pid_t>& shepherds) {
  bool strays = false;
  int status = 0;
  for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
    if (!WIFSTOPPED(status)) {
      strays = shepherds.erase(pid) == 0 || status != 0 || strays;
    } else if (shepherds.contains(pid)) {
      // Its task could neither end nor be canceled.
      ::kill(pid, SIGCONT);
    }
  }
  if (!strays) return;
  for (const auto& stray : process_tree::scan(shepherds)) ::kill(stray.pid, SIGKILL);
}

[[noreturn]] void be_nursery(int agent_socket) {
  ::setsid();
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  // If it is stopped, it would not see the agent go.
  ::prctl(PR_SET_PDEATHSIG, SIGCONT);
  // Descriptor 3 is taken too, so that nothing which a task's streams are copied from can be there.
  constexpr int kept = 4;
  const int moved = ::fcntl(agent_socket, F_DUPFD, kept + 1);
  const int null = ::fcntl(::open("/dev/null", O_RDWR), F_DUPFD, kept + 1);
  for (int fd = 0; fd < kept; ++fd) ::dup3(null, fd, fd > STDERR_FILENO ? O_CLOEXEC : 0);
  ::dup3(moved, kept, O_CLOEXEC);
  ::closefrom(kept + 1);
  std::optional<channel> agent{descriptor(kept)};

  for (int number = 1; number <= SIGRTMAX; ++number) ::signal(number, SIG_DFL);
  sigset_t all;
  sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  descriptor signals(::signalfd(-1, &all, SFD_CLOEXEC));

  std::set<pid_t> shepherds;
  while (agent || !shepherds.empty() || ::waitpid(-1, nullptr, WNOHANG) >= 0) {
    std::array<pollfd, 2> wanted{
        {{agent ? agent->fd() : -1, POLLIN, 0}, {signals.get(), POLLIN, 0}}};
    // Something that cannot be killed is not waited for.
    if (::poll(wanted.data(), wanted.size(), agent || !shepherds.empty() ? -1 : 1000) == 0) break;
    signalfd_siginfo received{};
    if (wanted[1].revents != 0 && ::read(signals.get(), &received, sizeof received) > 0)
      reap(shepherds);
    if (wanted[0].revents == 0) continue;
    // A read ends with the first message that has a descriptor.
    auto socket = agent->await() ? agent->take_descriptor() : descriptor();
    if (!socket) agent.reset();
    const pid_t shepherd = socket ? ::fork() : -1;
    if (shepherd > 0) shepherds.insert(shepherd);
    if (shepherd != 0) continue;
    agent.reset();
    signals.close();
    be_shepherd(std::move(socket));
  }
  ::_exit(0);
}

}  // namespace

nursery::nursery(char** argv) {
  auto [ours, theirs] = socket_pair();
  pid_ = ::fork();
  if (pid_ < 0) throw error("cannot fork: " + store::system_message());
  if (pid_ == 0) {
    take_own_name(argv);
    be_nursery(theirs.get());
  }
  link_ = channel(std::move(ours));
}

void nursery::wake() const {
  siginfo_t status{};
  if (::waitid(P_PID, static_cast<id_t>(pid_), &status, WSTOPPED | WNOHANG) == 0 &&
      status.si_pid != 0)
    ::kill(pid_, SIGCONT);
}

channel nursery::new_shepherd() const {
  wake();
  auto [ours, theirs] = socket_pair();
  if (!link_.send(message_kind::run, {}, theirs.get())) {
    if (errno == EPIPE || errno == ECONNRESET) throw gone("the process that starts tasks is gone");
    throw error("cannot ask for a process to run it: " + store::system_message());
  }
  return channel(std::move(ours));
}

}  // namespace faust::agent
