#include "advert/companion.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <faust/error.hpp>
#include <sstream>

#include "advert/process.hpp"

namespace faust::store {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

struct flock whole_file() {
  struct flock range {};
  range.l_type = F_WRLCK;
  range.l_whence = SEEK_SET;
  return range;
}

}  // namespace

// A POSIX lock, because it names its holder and no child inherits it.
descriptor companion::take_lock() const {
  make_private_folder(folder_);
  auto lock = descriptor::open(folder_ / "lock", O_RDWR | O_CREAT);
  auto range = whole_file();
  if (lock && ::fcntl(lock.get(), F_SETLK, &range) == 0) return lock;
  if (lock && (errno == EAGAIN || errno == EACCES)) return {};
  throw error(fmt::format("cannot lock {}: {}", (folder_ / "lock").string(), system_message()));
}

std::optional<pid_t> companion::pid() const {
  const auto lock = descriptor::open(folder_ / "lock", O_RDONLY);
  auto range = whole_file();
  if (!lock || ::fcntl(lock.get(), F_GETLK, &range) != 0 || range.l_type == F_UNLCK)
    return std::nullopt;
  return range.l_pid;
}

std::vector<std::string> companion_environment(const location& where) {
  auto environment = current_environment();
  std::erase_if(environment, [](const std::string& variable) {
    return variable.starts_with("FAUST_HOME=") || variable.starts_with("FAUST_STORE=") ||
           variable.starts_with(agent_mark);
  });
  environment.push_back("FAUST_HOME=" + where.home.string());
  if (where.external && where.store_host.empty())
    environment.push_back("FAUST_STORE=" + *where.external);

  return environment;
}

std::string companion::start(const location& where, std::vector<std::string> flags) {
  flags.insert(flags.begin(), {find_agent_program(), "--announce"});
  auto [answer, answer_end] = descriptor::pipe();
  start_detached(
      {std::move(flags), companion_environment(where), -1, answer_end.get(), std::nullopt});
  answer_end.close();
  const std::string said = answer.read_to_end();
  return said.empty() ? "it died" : said;
}

bool companion::stop(std::chrono::milliseconds patience) const {
  const auto running = pid();
  if (!running) return false;
  if (*running <= 0) throw error("the agent runs in another container; run `faust down` there");
  ::kill(*running, SIGTERM);
  ::kill(*running, SIGCONT);
  if (!wait_until_gone(*running, patience)) {
    ::kill(*running, SIGKILL);
    wait_until_gone(*running, 5s);
  }
  return true;
}

void ensure_keeper(const location& where) {
  if (companion(where.keeper_folder()).pid()) return;
  const auto said = companion::start(where, {"--keeper"});
  if (said != companion_is_ready && said != companion_is_running) {
    throw store_unreachable(fmt::format("the keeper cannot start: {}; see {}", said,
                                        (where.keeper_folder() / "keeper.log").string()));
  }
}

fs::path find_agent_program() {
  if (const auto chosen = environment_variable("FAUST_AGENT")) return fs::absolute(*chosen);
  std::error_code unreadable;
  std::vector<fs::path> folders{fs::read_symlink("/proc/self/exe", unreadable).parent_path()};
  Dl_info library{};
  if (::dladdr(reinterpret_cast<void*>(&find_agent_program), &library) != 0) {
    const auto libraries = fs::weakly_canonical(library.dli_fname, unreadable).parent_path();
    folders.insert(folders.begin() + 1, {libraries / "../bin", libraries / "../../bin"});
  }
  std::istringstream path(environment_variable("PATH").value_or(""));
  for (std::string folder; std::getline(path, folder, ':');) folders.emplace_back(folder);
  for (const auto& folder : folders) {
    const auto candidate = folder / "faust-agent";
    if (folder.is_absolute() && ::access(candidate.c_str(), X_OK) == 0)
      return candidate.lexically_normal();
  }
  throw error(
      "cannot find faust-agent beside this program, beside libfaust or on PATH; set FAUST_AGENT to "
      "it");
}

}  // namespace faust::store
