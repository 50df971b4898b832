#include "advert/process.hpp"

#include <fcntl.h>
#include <grp.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <faust/error.hpp>
#include <thread>

#include "advert/descriptor.hpp"

namespace faust::store {
namespace {

constexpr int report_descriptor = passed_descriptor + 1;

void send_number(int fd, int number) {
  if (::write(fd, &number, sizeof number) < 0) ::_exit(1);
}

// Runs after a fork in a process that may have threads, so it makes system calls only.
[[noreturn]] void become(const program& what, char** arguments, char** environment, int report) {
  const int spare = report_descriptor + 1;
  const int null = ::fcntl(::open("/dev/null", O_RDWR), F_DUPFD, spare);
  const int output = what.output < 0 ? null : ::fcntl(what.output, F_DUPFD, spare);
  const int passed = what.passed < 0 ? null : ::fcntl(what.passed, F_DUPFD, spare);
  report = ::fcntl(report, F_DUPFD, spare);
  ::dup2(null, STDIN_FILENO);
  ::dup2(output, STDOUT_FILENO);
  ::dup2(output, STDERR_FILENO);
  for (int fd = STDERR_FILENO + 1; fd < passed_descriptor; ++fd) ::close(fd);
  ::dup2(passed, passed_descriptor);
  ::dup3(report, report_descriptor, O_CLOEXEC);
  ::closefrom(spare);

  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  for (int number = 1; number < SIGRTMIN; ++number) ::signal(number, SIG_DFL);

  const bool ready = ::chdir("/") == 0 &&
                     (!what.as || (::setgroups(0, nullptr) == 0 && ::setgid(what.as->group) == 0 &&
                                   ::setuid(what.as->user) == 0));
  if (ready) ::execve(arguments[0], arguments, environment);
  send_number(report_descriptor, errno);
  ::_exit(1);
}

// The go-between reports through a pipe, because the caller may have chosen to ignore SIGCHLD.
int start(const program& what, bool wait_for_end) {
  auto arguments = pointers_to(what.arguments);
  auto environment = pointers_to(what.environment);
  auto [failure, failure_end] = descriptor::pipe();
  auto [outcome, outcome_end] = descriptor::pipe();

  const pid_t go_between = ::fork();
  if (go_between == 0) {
    ::setsid();
    ::signal(SIGCHLD, SIG_DFL);
    const pid_t child = ::fork();
    if (child == 0) become(what, arguments.data(), environment.data(), failure_end.get());
    int status = 0;
    if (child < 0) send_number(failure_end.get(), errno);
    if (child > 0 && wait_for_end) ::waitpid(child, &status, 0);
    send_number(outcome_end.get(), wait_for_end ? status : child);
    ::_exit(0);
  }
  int code = go_between < 0 ? errno : 0;
  int result = -1;
  failure_end.close();
  outcome_end.close();
  if (go_between > 0) {
    TEMP_FAILURE_RETRY(::read(outcome.get(), &result, sizeof result));
    TEMP_FAILURE_RETRY(::read(failure.get(), &code, sizeof code));
    TEMP_FAILURE_RETRY(::waitpid(go_between, nullptr, 0));
  }
  if (code != 0) throw error("cannot run " + what.arguments[0] + ": " + system_message(code));
  return result;
}

}  // namespace

pid_t start_detached(const program& what) { return start(what, false); }

bool run_to_end(const program& what) { return start(what, true) == 0; }

bool is_alive(pid_t pid) {
  const std::string stat = read_file("/proc/" + std::to_string(pid) + "/stat").value_or("");
  const auto name_end = stat.rfind(") ");
  return name_end != std::string::npos && stat[name_end + 2] != 'Z' && stat[name_end + 2] != 'X';
}

bool wait_until_gone(pid_t pid, std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (is_alive(pid)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

std::vector<std::string> current_environment() {
  std::vector<std::string> variables;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    variables.emplace_back(*entry);
  }
  return variables;
}

int current_umask() {
  const std::string status = read_file("/proc/self/status").value_or("");
  const auto field = status.find("Umask:");
  return field == std::string::npos ? 022
                                    : static_cast<int>(std::strtol(&status[field + 6], nullptr, 8));
}

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1, nullptr);
  std::ranges::transform(strings, pointers.begin(),
                         [](const std::string& text) { return const_cast<char*>(text.c_str()); });
  return pointers;
}

}  // namespace faust::store
