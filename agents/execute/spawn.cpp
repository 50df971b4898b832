// Boost.Process takes long to compile, so only this file includes it.
#include "agents/execute/spawn.hpp"

#include <fcntl.h>
#include <sys/prctl.h>

// Boost 1.74 uses these without including them.
#include <algorithm>
#include <utility>

// vfork is several times faster than fork, whatever the parent's size.
#define BOOST_POSIX_HAS_VFORK 1
#include <boost/version.hpp>
#if BOOST_VERSION >= 108800
#define BOOST_PROCESS_VERSION 1
#include <boost/process/v1/child.hpp>
#include <boost/process/v1/error.hpp>
#include <boost/process/v1/extend.hpp>
#include <boost/process/v1/posix.hpp>
#else
#include <boost/process/child.hpp>
#include <boost/process/error.hpp>
#include <boost/process/extend.hpp>
#include <boost/process/posix.hpp>
#endif
#include <csignal>

#include "advert/process.hpp"

namespace faust::agent {
namespace {

namespace process = boost::process;

// Boost's own `args` and `env` would reinterpret quotes and copy the environment.
struct exactly : process::extend::handler {
  const char* file = nullptr;
  std::vector<char*> arguments;
  mutable std::vector<char*> environment;
  std::array<int, 4> streams{};
  mutable spawned result;

  void on_setup(auto& executor) const {
    executor.exe = file;
    executor.cmd_line = arguments.data();
    executor.env = environment.data();
  }

  void on_exec_setup(auto& /*executor*/) const {
    ::setpgid(0, 0);
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (std::size_t n = 0; n < streams.size(); ++n) {
      const int place = static_cast<int>(n) + 1;
      if (streams[n] >= 0)
        streams[n] == place ? ::fcntl(place, F_SETFD, 0) : ::dup2(streams[n], place);
    }
    sigset_t none;
    sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
  }

  void on_error(auto& executor, const std::error_code& code) const {
    if (executor.pid > 0) ::waitpid(executor.pid, nullptr, 0);
    result.error = code.value();
  }

  void on_success(auto& executor) const { result.pid = executor.pid; }
};

}  // namespace

spawned spawn(const std::string& file, const std::vector<std::string>& arguments,
              const std::string& packed_environment, const std::array<int, 4>& streams) {
  exactly setup;
  setup.file = file.c_str();
  setup.arguments = store::pointers_to(arguments);
  for (std::size_t at = 0; at < packed_environment.size();
       at = packed_environment.find('\0', at) + 1) {
    setup.environment.push_back(const_cast<char*>(&packed_environment[at]));
  }
  setup.environment.push_back(nullptr);
  setup.streams = streams;
  std::error_code kept_by_setup;
  process::child(setup, process::posix::use_vfork, kept_by_setup).detach();
  return setup.result;
}

}  // namespace faust::agent
