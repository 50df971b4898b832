#include "framework/deploy/local_agent.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <faust/error.hpp>
#include <thread>

#include "advert/process.hpp"
#include "framework/deploy/agent_settings.hpp"
#include "framework/formats/text.hpp"

namespace faust::deploy {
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
store::descriptor lock_agent_folder(const fs::path& folder) {
  store::make_private_folder(folder);
  auto lock = store::descriptor::open(folder / "lock", O_RDWR | O_CREAT);
  auto range = whole_file();
  if (lock && ::fcntl(lock.get(), F_SETLK, &range) == 0) return lock;
  if (lock && (errno == EAGAIN || errno == EACCES)) return {};
  throw error(
      fmt::format("cannot lock {}: {}", (folder / "lock").string(), store::system_message()));
}

fs::path find_agent_program() {
  if (const auto chosen = store::environment_variable("FAUST_AGENT")) return fs::absolute(*chosen);
  std::error_code unreadable;
  std::vector<fs::path> folders{fs::read_symlink("/proc/self/exe", unreadable).parent_path()};
  Dl_info library{};
  if (::dladdr(reinterpret_cast<void*>(&find_agent_program), &library) != 0) {
    const auto libraries = fs::weakly_canonical(library.dli_fname, unreadable).parent_path();
    folders.insert(folders.begin() + 1, {libraries / "../bin", libraries / "../../bin"});
  }
  const auto path = store::environment_variable("PATH").value_or("");
  for (const auto folder : formats::split(path, ':')) folders.emplace_back(folder);
  for (const auto& folder : folders) {
    const auto candidate = folder / "faust-agent";
    if (folder.is_absolute() && ::access(candidate.c_str(), X_OK) == 0)
      return candidate.lexically_normal();
  }
  throw error(
      "cannot find faust-agent beside this program, beside libfaust or on PATH; set FAUST_AGENT to "
      "it");
}

std::optional<pid_t> local_agent::pid() const {
  const auto lock = store::descriptor::open(folder_ / "lock", O_RDONLY);
  auto range = whole_file();
  if (!lock || ::fcntl(lock.get(), F_GETLK, &range) != 0 || range.l_type == F_UNLCK)
    return std::nullopt;
  return range.l_pid;
}

std::optional<std::string> local_agent::host() const { return store::read_file(folder_ / "host"); }

bool local_agent::ensure_running() const {
  if (pid()) return false;
  agent_settings::load(folder_);
  auto environment = store::current_environment();
  std::erase_if(environment, [](const std::string& variable) {
    return variable.starts_with("FAUST_HOME=") || variable.starts_with("FAUST_STORE=") ||
           variable.starts_with(agent_mark);
  });
  environment.push_back("FAUST_HOME=" + where_.home.string());
  if (where_.external) environment.push_back("FAUST_STORE=" + *where_.external);

  auto [answer, answer_end] = store::descriptor::pipe();
  store::start_detached(
      {{find_agent_program(), "--announce"}, environment, -1, answer_end.get(), std::nullopt});
  answer_end.close();
  const std::string said = answer.read_to_end();
  if (said != agent_is_ready && said != agent_is_running) {
    throw store_unreachable(fmt::format("this machine's agent cannot start: {}; see {}",
                                        said.empty() ? "it died" : said,
                                        (folder_ / "agent.log").string()));
  }
  return said == agent_is_ready;
}

void local_agent::wait_until_registered() const {
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  while (const auto running = pid()) {
    if (store::read_file(folder_ / "lock") == std::to_string(*running) ||
        std::chrono::steady_clock::now() > deadline)
      return;
    std::this_thread::sleep_for(5ms);
  }
}

bool local_agent::stop() const {
  const auto running = pid();
  if (!running) return false;
  if (*running <= 0) throw error("the agent runs in another container; run `faust down` there");
  ::kill(*running, SIGTERM);
  ::kill(*running, SIGCONT);
  const auto grace = std::chrono::duration<double>(agent_settings::load(folder_).grace);
  if (!store::wait_until_gone(*running,
                              std::chrono::ceil<std::chrono::milliseconds>(grace) + 15s)) {
    ::kill(*running, SIGKILL);
    store::wait_until_gone(*running, 5s);
  }
  return true;
}

}  // namespace faust::deploy
