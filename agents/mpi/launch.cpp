#include "agents/mpi/launch.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <faust/error.hpp>
#include <thread>

#include "advert/bytes.hpp"
#include "advert/companion.hpp"
#include "advert/digest.hpp"
#include "advert/process.hpp"
#include "agents/mpi/rendezvous.hpp"
#include "framework/formats/text.hpp"

namespace faust::agent {
namespace {

namespace fs = std::filesystem;
using store::descriptor;
using words = std::vector<std::string>;

// Its member may be yet to start. The folder must be the user's own, as others can write in /tmp.
constexpr const char* stand_in = R"(d=$0.$OMPI_COMM_WORLD_RANK
until [ -O "$d" ] && [ -p "$d/variables" ]; do sleep 0.1; done
exec 3<"$d/status"; cat /proc/$$/environ >"$d/variables"; read -r code <&3; exit "${code:-1}")";

constexpr const char* in_place_of_ssh = R"(d=${0%/*}; host=$1; shift
printf '%s\n' "$*" >"$d/part-$host" && mv "$d/part-$host" "$d/daemon-$host"
)";

std::string variable(const char* name) {
  if (auto value = store::environment_variable(name)) return *value;
  throw invalid_input(fmt::format("{} is not set; start MPI programs with `faust run --mpi N`", name));
}

// Of two variables with one name, the first counts.
words environment_with(words first) {
  for (auto& own : store::current_environment()) {
    const auto name = own.substr(0, own.find('=') + 1);
    if (std::ranges::none_of(first, [&](const auto& other) { return other.starts_with(name); })) first.push_back(std::move(own));
  }
  return first;
}

/// -1, with errno, if it cannot start. One that is `apart` gets none of the task's signals.
pid_t start(const words& command, const words& environment, bool apart) {
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, apart ? POSIX_SPAWN_SETPGROUP : 0);
  pid_t pid = -1;
  const int problem = ::posix_spawnp(&pid, command[0].c_str(), nullptr, &attributes,
                                     store::pointers_to(command).data(), store::pointers_to(environment).data());
  ::posix_spawnattr_destroy(&attributes);
  errno = problem;
  return problem == 0 ? pid : -1;
}

int status_of(pid_t child) {
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(child, &status, 0));
  return status;
}

class member {
 public:
  member() {
    const auto peers = variable("FAUST_PEERS");
    for (const auto peer : formats::split(peers, ',')) peers_.emplace_back(peer);
    if (::mkdir(folder_.c_str(), 0700) != 0 || ::mkfifo((folder_ / "status").c_str(), 0600) != 0 ||
        !(status_ = descriptor::open(folder_ / "status", O_RDWR)) || ::mkfifo((folder_ / "variables").c_str(), 0600) != 0)
      throw error(fmt::format("cannot make {} on {}: {}", folder_.native(), host_, store::system_message()));
  }
  member(const member&) = delete;
  member& operator=(const member&) = delete;
  member(member&&) = delete;
  member& operator=(member&&) = delete;
  ~member() { clear_up(); }

  int run(const words& command) {
    const auto& address = peers_.at(rank_);
    std::thread watcher;
    if (std::ranges::find(peers_, address) - peers_.begin() == static_cast<std::ptrdiff_t>(rank_))
      watcher = std::thread(&member::watch, this, rank_ == 0 ? start_mpirun() : start_daemon(address));
    const int code = run_program(command);
    if (code != 0) ::_exit(code);
    static_cast<void>(status_.write("0\n"));
    if (watcher.joinable()) watcher.join();
    return 0;
  }

 private:
  void clear_up() const {
    std::error_code absent;
    fs::remove_all(folder_, absent);
  }

  [[nodiscard]] std::string without_open_mpi() const {
    return fmt::format("Open MPI is not on the PATH on {}; load it, as with --setup 'module load openmpi'", host_);
  }

  pid_t start_mpirun() {
    if (std::ranges::count(peers_, peers_[0]) < std::ssize(peers_)) serve_daemon_commands(key_, folder_);
    store::write_file(folder_ / "hosts", formats::joined(peers_, "\n") + "\n");
    store::write_file(folder_ / "ssh-stand-in", in_place_of_ssh);
    // Version 5 takes as PRTE's what version 4 takes as its own. Both would prefer a batch system.
    words settings;
    for (const auto* prefix : {"OMPI_MCA_", "PRTE_MCA_"}) {
      const auto* shell = prefix[0] == 'O' ? "rsh" : "ssh";
      settings.insert(settings.end(), {fmt::format("{}plm={}", prefix, shell),
          fmt::format("{}plm_{}_agent=/bin/sh {}/ssh-stand-in", prefix, shell, folder_.native()),
          fmt::format("{}plm_{}_no_tree_spawn=1", prefix, shell), fmt::format("{}ras=^slurm,tm,pbs,gridengine,lsf", prefix)});
    }
    const pid_t pid = start({"mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--map-by", "seq",
                             "--leave-session-attached", "--hostfile", folder_ / "hosts", "--wdir", "/", "-n",
                             std::to_string(peers_.size()), "/bin/sh", "-c", stand_in, stem_},
                            environment_with(settings), true);
    return pid < 0 ? throw error(without_open_mpi()) : pid;
  }

  pid_t start_daemon(const std::string& address) {
    return start({"/bin/sh", "-c", fetch_daemon_command(key_, peers_[0], address)}, store::current_environment(), true);
  }

  void watch(pid_t launcher) const {
    const int status = status_of(launcher);
    if (status == 0 && has_started_) return;
    // If another rank's failure caused this, that one is to be reported first.
    std::this_thread::sleep_for(std::chrono::seconds(has_started_ ? 3 : 0));
    const bool is_missing = WIFEXITED(status) && WEXITSTATUS(status) == 127;
    fmt::print(stderr, "faust-agent: {}\n", is_missing ? without_open_mpi() : "Open MPI has failed on " + host_);
    clear_up();
    ::_exit(WIFEXITED(status) && status != 0 ? WEXITSTATUS(status) : 1);
  }

  int run_program(const words& command) {
    auto variables = store::unpack(descriptor::open(folder_ / "variables", O_RDONLY).read_to_end());
    has_started_ = true;
    clear_up();
    std::erase_if(variables, [](const std::string& one) {
      return std::ranges::none_of(std::array{"OMPI_", "PMIX_", "PRTE_", "OPAL_", "ORTE_", "HFI_", "IPATH_"},
                                  [&](const char* prefix) { return one.starts_with(prefix); });
    });
    // The task's signals are for the program, which gets them too.
    for (const int number : {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU}) ::signal(number, [](int) {});
    const pid_t pid = start(command, environment_with(variables), false);
    if (pid < 0) {
      fmt::print(stderr, "faust-agent: cannot run {} on {}: {}\n", formats::in_quotes(command[0]), host_, store::system_message());
      return 127;
    }
    const int status = status_of(pid);
    if (WIFEXITED(status)) return WEXITSTATUS(status);
    const rlimit no_core{0, 0};
    ::setrlimit(RLIMIT_CORE, &no_core);
    ::signal(WTERMSIG(status), SIG_DFL);
    ::raise(WTERMSIG(status));
    return 128 + WTERMSIG(status);
  }

  std::string key_ = variable("FAUST_GANG_KEY");
  std::string host_ = variable("FAUST_HOST");
  std::size_t rank_ = std::stoul(variable("FAUST_RANK"));
  std::string stem_ = "/tmp/faust-mpi-" + store::digest_of("folder " + key_).substr(0, 16);
  fs::path folder_ = fmt::format("{}.{}", stem_, rank_);
  words peers_;
  descriptor status_;
  std::atomic<bool> has_started_ = false;
};

}  // namespace

words mpi_command(words command) {
  command.insert(command.begin(), {store::find_agent_program(), mpi_flag});
  return command;
}

int be_mpi_member(const words& command) { return member().run(command); }

}  // namespace faust::agent
