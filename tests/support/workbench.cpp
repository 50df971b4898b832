#include "tests/support/workbench.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <thread>

#include "advert/embedded_server.hpp"
#include "advert/reader.hpp"
#include "framework/deploy/local_agent.hpp"
#include "tests/support/paths.hpp"

namespace faust::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

std::string without_last_line_end(std::string text) {
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

void administer(const std::string& statement) {
  store::connection(suite_location().uri() + "&user=postgres")
      .execute({statement, {}}, store::clock::now() + 60s);
}

std::string suite_uri(const std::string& database) {
  return suite_location().uri() + "&dbname=" + database;
}

// Migrating takes longer than most tests, so each starts from a copy of one migrated database.
std::string migrated_template() {
  auto name = fmt::format(
      "template_{:x}",
      static_cast<std::uint64_t>(fs::last_write_time("/proc/self/exe").time_since_epoch().count()));
  store::connection link(suite_location().uri() + "&user=postgres");
  const auto run = [&](const std::string& statement) {
    return link.execute({statement, {}}, store::clock::now() + 60s);
  };
  run("select pg_advisory_lock(1)");
  if (run("select from pg_database where datname = '" + name + "'").size() == 0) {
    run("create database " + name + " owner faust");
    const store::client migrating(store::location{suite_location().home, suite_uri(name)});
  }
  return name;
}

}  // namespace

store::location suite_location() { return {build_folder() / "tests/server", std::nullopt}; }

void eventually(const std::string& what, const std::function<bool()>& holds) {
  for (const auto deadline = store::clock::now() + 60s; !holds();
       std::this_thread::sleep_for(10ms)) {
    if (store::clock::now() > deadline) throw std::runtime_error("gave up waiting for " + what);
  }
}

void workbench::SetUp() {
  std::string name = fs::temp_directory_path() / "faust-test-XXXXXX";
  ASSERT_NE(::mkdtemp(name.data()), nullptr);
  folder_ = fs::canonical(name);
  fs::create_directory(folder_ / "work");
  fs::current_path(folder_ / "work");
  ::setenv("FAUST_HOME", (folder_ / "home").c_str(), 1);
  ::setenv(
      "PATH",
      fmt::format("{0}/bin:{0}/examples:{1}", build_folder().string(), std::getenv("PATH")).c_str(),
      1);
  ::setenv("FAUST_BUNDLE_CACHE", (build_folder() / "tests/bundles").c_str(), 1);
  for (const char* inherited : {"FAUST_STORE", "FAUST_AGENT", "FAUST_AGENT_STORE", "FAUST_TASK",
                                "FAUST_STORE_TIMEOUT", "CUDA_VISIBLE_DEVICES"})
    ::unsetenv(inherited);
  if (embeds_its_store()) return;

  store::embedded_server(suite_location()).start(120s);
  database_ = fmt::format("test_{}", store::random_token());
  administer("create database " + database_ + " owner faust template " + migrated_template());
  ::setenv("FAUST_STORE", suite_uri(database_).c_str(), 1);
}

void workbench::TearDown() {
  gates_.clear();
  for (const pid_t pid : std::vector(started_)) {
    ::kill(pid, SIGTERM);
    ::kill(pid, SIGCONT);
    finish(pid);
  }
  const auto where = store::location::from_environment();
  if (HasFailure())
    std::cout << sh("tail -n 30 \"$FAUST_HOME\"/agents/*/{agent,keeper/keeper}.log").out;
  static_cast<void>(deploy::local_agent(where).stop());
  if (!embeds_its_store() || store::embedded_server(where).pid()) {
    EXPECT_EQ(refusal_of<std::exception>([&] {
                store::client store(
                    embeds_its_store() ? where : store::location{where.home, suite_uri(database_)});
                EXPECT_THAT(store::check_store(store), IsEmpty());
              }),
              "(accepted)");
  }
  EXPECT_EQ(sh("faust down").code, 0);
  if (!embeds_its_store()) administer("drop database " + database_ + " with (force)");
  fs::current_path("/");
  fs::remove_all(folder_);
}

pid_t workbench::start(const std::string& code) {
  const std::vector<std::string> arguments{"bash", "-o", "pipefail", "-c", code};
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawnattr_t signals;
  posix_spawnattr_init(&signals);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&signals, &all);
  posix_spawnattr_setflags(&signals, POSIX_SPAWN_SETSIGDEF);
  pid_t pid = 0;
  const int problem =
      ::posix_spawnp(&pid, "bash", &files, &signals, store::pointers_to(arguments).data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (problem != 0) throw std::runtime_error("cannot run bash");
  return started_.emplace_back(pid);
}

int workbench::finish(pid_t started) {
  int status = 0;
  ::waitpid(started, &status, 0);
  std::erase(started_, started);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

result workbench::sh(const std::string& code) {
  const int status =
      finish(start(fmt::format("exec >'{0}/out' 2>'{0}/err'\n{1}", folder_.string(), code)));
  return {status, read(folder_ / "out"), read(folder_ / "err")};
}

std::string workbench::ok(const std::string& code) {
  const auto done = sh("set -e\n" + code);
  EXPECT_EQ(done.code, 0) << code << "\n" << done.out.substr(0, 2000) << done.err;
  return without_last_line_end(done.out);
}

std::string field_of(const std::string& json, const std::string& path) {
  const auto whole = nlohmann::json::parse(json);
  const nlohmann::json::json_pointer place("/" + path);
  if (!whole.contains(place)) return "(none)";
  const auto& value = whole.at(place);
  return value.is_string() ? value.get<std::string>() : value.dump();
}

std::string workbench::shown(const std::string& selector, const std::string& field) {
  return field_of(ok("faust show --json " + selector), field);
}

void workbench::await_state(const std::string& selector, const std::string& state) {
  eventually(selector + " to be " + state, [&] { return shown(selector) == state; });
}

std::string workbench::sql(const std::string& query) {
  store::connection link(embeds_its_store() ? store::location::from_environment().uri()
                                            : suite_uri(database_));
  const auto rows = link.execute({query, {}}, store::clock::now() + 60s);
  return rows.size() == 0 ? "" : rows[0].text();
}

void workbench::write(const std::string& file, std::string_view content) {
  std::ofstream(file, std::ios::binary) << content;
}

std::string workbench::read(const std::string& file) { return store::read_file(file).value_or(""); }

std::string workbench::await_file(const std::string& file) {
  eventually(file, [&] { return read(file).ends_with('\n'); });
  return without_last_line_end(read(file));
}

std::vector<pid_t> workbench::await_pids(const std::string& file, std::size_t count) {
  std::vector<pid_t> pids;
  eventually(fmt::format("{} pids in {}", count, file), [&] {
    std::istringstream numbers(read(file));
    pids.assign(std::istream_iterator<pid_t>(numbers), {});
    return pids.size() >= count;
  });
  return pids;
}

void workbench::await_gone(const std::vector<pid_t>& pids) {
  for (const pid_t pid : pids)
    EXPECT_TRUE(store::wait_until_gone(pid, 30s)) << "process " << pid << " is still there";
}

void workbench::close_gate(const std::string& name) {
  gates_[name] = store::descriptor::open(name, O_RDWR | O_CREAT);
  ASSERT_EQ(::flock(gates_[name].get(), LOCK_EX), 0);
}

pid_t workbench::agent_pid() {
  return deploy::local_agent(store::location::from_environment()).pid().value();
}

pid_t workbench::start_agent(const std::string& name, const std::string& flags,
                             const std::string& variables) {
  const pid_t pid =
      start(fmt::format("{} exec faust-agent --name {} {} 2>/dev/null", variables, name, flags));
  eventually("agent " + name, [&] {
    return sh(fmt::format("faust advert get /resources/{}/description pid", name)).out ==
           fmt::format("{}\n", pid);
  });
  return pid;
}

pid_t embedded_workbench::server_pid() {
  return store::embedded_server(store::location::from_environment()).pid().value();
}

}  // namespace faust::test
