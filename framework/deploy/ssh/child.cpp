#include "framework/deploy/ssh/child.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "advert/process.hpp"
#include "framework/deploy/programs.hpp"
#include "framework/deploy/ssh/sockets.hpp"

namespace faust::ssh {
namespace {

// ssh gives a ProxyCommand to $SHELL, and ours are quoted for sh.
std::vector<std::string> environment_for(const child::setup& how) {
  auto variables = store::current_environment();
  std::erase_if(variables, [&](const std::string& variable) {
    return variable.starts_with("SHELL=") || (!how.may_ask && variable.starts_with("SSH_ASKPASS"));
  });
  variables.emplace_back("SHELL=/bin/sh");
  if (!how.may_ask) variables.emplace_back("SSH_ASKPASS=/bin/false");
  // Without a terminal or a display, ssh would otherwise pass SSH_ASKPASS over.
  if (how.may_ask && !store::environment_variable("SSH_ASKPASS_REQUIRE") &&
      !store::descriptor::open("/dev/tty", O_WRONLY | O_NOCTTY))
    variables.emplace_back("SSH_ASKPASS_REQUIRE=force");
  return variables;
}

}  // namespace

child::child(const std::vector<std::string>& arguments, const setup& how)
    : leads_session_(!how.may_ask) {
  const auto [pid, problem] =
      deploy::start_child(arguments, environment_for(how), {how.input, how.output, how.errors},
                          leads_session_ ? deploy::leads::session : deploy::leads::nothing);
  if (problem != 0) {
    throw failure(failure::kind::unreachable,
                  "cannot run " + arguments[0] + ": " + store::system_message(problem));
  }
  pid_ = pid;
}

void child::end() {
  // If the application has reaped it, the number may be another's by now.
  siginfo_t ignored{};
  if (pid_ > 0 && ::waitid(P_PID, pid_, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0)
    ::kill(leads_session_ ? -pid_ : pid_, SIGKILL);
  wait();
}

void child::wait() {
  if (pid_ > 0) TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
  pid_ = 0;
}

std::pair<std::string, std::string> output_of(const std::vector<std::string>& arguments) {
  auto [output, output_end] = socket_pair();
  auto [errors, errors_end] = socket_pair();
  const child program(arguments, {.output = output_end.get(), .errors = errors_end.get()});
  output_end.close();
  errors_end.close();
  const auto limit = std::chrono::steady_clock::now() + patience_per_leg;
  make_nonblocking(output.get());
  make_nonblocking(errors.get());
  std::pair<std::string, std::string> texts;
  std::array watched{pollfd{output.get(), POLLIN, 0}, pollfd{errors.get(), POLLIN, 0}};
  while ((watched[0].revents & POLLHUP) == 0 && await(watched, limit)) {
    texts.first += output.read_to_end();
    texts.second += errors.read_to_end();
    if ((watched[1].revents & POLLHUP) != 0) watched[1].fd = -1;
  }
  return texts;
}

}  // namespace faust::ssh
