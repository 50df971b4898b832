#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "advert/process.hpp"
#include "agents/agent.hpp"
#include "agents/batch/glide_in.hpp"
#include "agents/keeper/gate.hpp"
#include "agents/keeper/keeper.hpp"
#include "agents/log.hpp"
#include "agents/mpi/launch.hpp"
#include "framework/deploy/local_agent.hpp"
#include "framework/formats/text.hpp"

namespace {

using namespace faust;

// Threads may be at work, and must not see what they use destroyed.
[[noreturn]] void fail(const std::exception& problem) {
  std::fprintf(stderr, "faust-agent: %s\n", problem.what());
  if (dynamic_cast<const invalid_input*>(&problem) != nullptr) std::_Exit(2);
  std::_Exit(dynamic_cast<const store_unreachable*>(&problem) != nullptr ? 4 : 1);
}

void allow_many_sockets() {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
}

void find_home(agent::enrolment& self) {
  const auto& name = self.chosen_name;
  if (name.size() > 64 || formats::printable(name) != name ||
      name.find_first_of("/ ") != std::string::npos || name.starts_with('.')) {
    throw invalid_input("--name: use up to 64 bytes of plain text, with no slash or space");
  }
  self.where = store::location::from_environment();
  if (self.folder.empty()) {
    self.folder = self.where.agent_folder(name);
  } else {
    self.chosen_name = self.read_description().name;
    const auto address = store::read_file(self.folder / deploy::address_file);
    self.is_remote = address.has_value();
    if (address) self.where = {self.where.home, address};
  }
}

void serve(agent::enrolment& self, const agent::nursery& shepherds, store::descriptor& starter) {
  const auto announce = [&](std::string_view news) {
    static_cast<void>(starter.write(news));
    starter.close();
  };
  static_cast<void>(self.read_settings());
  self.lock = store::companion(self.folder).take_lock();
  if (!self.lock && starter) return announce(store::companion_is_running);
  if (!self.lock)
    throw invalid_input(
        "this machine's agent is already running; stop it with `faust down`, or give this one "
        "another --name");

  agent::log::open(self.folder / "agent.log", !starter && !self.node && !self.is_borrower);
  agent::log::info(fmt::format("faust-agent {} starts, as process {}", FAUST_VERSION, ::getpid()));
  agent::agent loop(self, shepherds, self.enrol());
  announce(store::companion_is_ready);
  loop.run();
  agent::log::info("the agent has ended");
  // Threads that move files may be blocked, and must not see what they use destroyed.
  std::_Exit(0);
}

// The roles that FAUST itself starts this program in, beside that of an agent.
bool play_other_role(std::string_view flag) {
  if (flag != "--gate" && flag != "--local-gate" && flag != "--keeper") return false;
  ::signal(SIGPIPE, SIG_IGN);
  if (flag == "--gate") agent::be_gate(STDIN_FILENO, STDOUT_FILENO, false);
  if (flag == "--local-gate")
    agent::be_gate(store::passed_descriptor, store::passed_descriptor, true);
  ::signal(SIGHUP, SIG_IGN);
  allow_many_sockets();
  store::descriptor starter(store::passed_descriptor);
  try {
    agent::be_keeper(starter);
  } catch (const std::exception& problem) {
    static_cast<void>(starter.write(problem.what()));
    throw;
  }
  return true;
}

int cancel_allocations(const char* folder) {
  try {
    agent::cancel_allocations(folder);
    return 0;
  } catch (const error& problem) {
    std::fputs(problem.what(), stderr);
    return 1;
  }
}

int run(int argc, char** argv) {
  if (argc > 2 && std::string_view(argv[1]) == agent::mpi_flag)
    return agent::be_mpi_member({argv + 2, argv + argc});
  if (argc == 3 && std::string_view(argv[1]) == deploy::cancel_allocations_flag)
    return cancel_allocations(argv[2]);
  if (argc > 1 && play_other_role(argv[argc - 1])) return 0;
  const agent::nursery shepherds(argv);
  ::signal(SIGPIPE, SIG_IGN);
  ::signal(SIGHUP, SIG_IGN);
  allow_many_sockets();

  agent::enrolment self;
  bool announces = false;
  CLI::App app(
      "Runs tasks from the store that FAUST_HOME or FAUST_STORE names. `faust` starts one by "
      "itself.",
      "faust-agent");
  app.set_version_flag("--version", "faust-agent " FAUST_VERSION);
  app.add_option("--name", self.chosen_name, "The host's name in the store [this machine's]")
      ->type_name("NAME");
  for (const auto& option : deploy::agent_settings::options()) {
    const auto add = [&self, option](const std::vector<std::string>& values) {
      for (const auto& value : values) self.flags.emplace_back(option.name, value);
    };
    app.add_option_function<std::vector<std::string>>(std::string("--") + option.name, add,
                                                      option.help)
        ->type_name(option.placeholder)
        ->allow_extra_args(false);
  }
  std::string folder;
  app.add_option("--folder", folder)->group("");
  std::string allocation;
  app.add_option(agent::dossier::glide_in_flag, allocation)->group("");
  app.add_flag(agent::borrower_flag, self.is_borrower)->group("");
  app.add_flag("--announce", announces)->group("");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& problem) {
    return app.exit(problem) == 0 ? 0 : 2;
  }

  self.folder = folder;
  store::descriptor starter(announces ? store::passed_descriptor : -1);
  try {
    allocation.empty() ? find_home(self) : agent::glide_in(self, allocation);
    if (!starter && !self.node && !self.is_borrower) self.where.resume();
    serve(self, shepherds, starter);
    return 0;
  } catch (const std::exception& problem) {
    static_cast<void>(starter.write(problem.what()));
    if (self.lock) agent::log::warn(problem.what());
    fail(problem);
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception& problem) {
    fail(problem);
  }
}
