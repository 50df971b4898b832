#include "advert/embedded_server.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <sstream>
#include <thread>

#include "advert/connection.hpp"
#include "advert/descriptor.hpp"

namespace faust::store {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// The server reaches its folder through an open descriptor. So root's store works below a folder
// that the server's account cannot enter, and the socket's path is always short.
const std::string inherited_folder = fmt::format("/proc/self/fd/{}", passed_descriptor);

constexpr std::string_view settings = R"(
listen_addresses = ''
port = 5432
unix_socket_permissions = 0700
dynamic_shared_memory_type = mmap  # logging out may remove POSIX shared memory
fsync = on
synchronous_commit = on
wal_level = minimal
max_wal_senders = 0
max_logical_replication_workers = 0
max_worker_processes = 0
max_parallel_workers_per_gather = 0
max_pred_locks_per_transaction = 10
shared_buffers = 48MB
wal_buffers = 512kB
min_wal_size = 32MB
max_wal_size = 256MB
autovacuum_naptime = 10s
deadlock_timeout = 100ms
idle_in_transaction_session_timeout = 1min  # an old snapshot slows the queue down
jit = off
update_process_title = off
track_activity_query_size = 128
autovacuum_max_workers = 2
log_checkpoints = off
log_min_messages = fatal
log_min_error_statement = panic
)";

constexpr std::uintmax_t largest_log = 8U << 20U;

int most_connections() {
  const auto chosen = environment_variable("FAUST_STORE_CONNECTIONS").value_or("250");
  char* end = nullptr;
  const auto count = std::strtol(chosen.c_str(), &end, 10);
  if (*end != '\0' || count < 20 || count > 10'000)
    throw invalid_input("FAUST_STORE_CONNECTIONS is \"" + chosen +
                        "\"; set it to a number from 20 to 10000");
  return static_cast<int>(count);
}

// All connections share one table of them.
int locks_per_connection() { return std::max(10, 2500 / most_connections()); }

std::optional<account> account_for_root(const fs::path& server) {
  if (::geteuid() != 0) return std::nullopt;
  struct stat status {};
  if (::stat(server.c_str(), &status) == 0 && status.st_uid != 0)
    return account{status.st_uid, status.st_gid};
  for (const char* name : {"faust", "postgres", "nobody"}) {
    if (const passwd* entry = ::getpwnam(name)) return account{entry->pw_uid, entry->pw_gid};
  }
  throw store_unreachable(
      "PostgreSQL refuses to run as root; add an account for it: useradd --system faust");
}

descriptor hold_lock(const fs::path& folder, clock::time_point deadline) {
  auto lock = descriptor::open(folder / "lock", O_RDWR | O_CREAT);
  while (!lock || ::flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    if (!lock || errno != EWOULDBLOCK || clock::now() > deadline) {
      throw store_unreachable(
          fmt::format("cannot lock {}: {}", (folder / "lock").string(), system_message()));
    }
    std::this_thread::sleep_for(5ms);
  }
  return lock;
}

std::vector<std::string> lines_of(const fs::path& file) {
  std::istringstream content(read_file(file).value_or(""));
  std::vector<std::string> lines;
  for (std::string line; std::getline(content, line);) lines.push_back(line);
  return lines;
}

struct server_files {
  explicit server_files(const fs::path& server)
      : folder(descriptor::open(server, O_RDONLY | O_DIRECTORY)),
        log(descriptor::open(server.parent_path() / "postgres.log",
                             O_WRONLY | O_CREAT | O_APPEND)) {}

  [[nodiscard]] program running(std::vector<std::string> arguments,
                                std::optional<account> as) const {
    return {std::move(arguments),
            {"PATH=/usr/bin:/bin", "LC_ALL=C", "TZ=UTC"},
            log.get(),
            folder.get(),
            as};
  }

  descriptor folder;
  descriptor log;
};

}  // namespace

embedded_server::embedded_server(location where)
    : where_(std::move(where)),
      folder_(where_.store_folder()),
      server_(folder_ / "server"),
      account_(account_for_root(server_)) {}

bool embedded_server::exists() const { return ::access((folder_ / "complete").c_str(), F_OK) == 0; }

std::optional<pid_t> embedded_server::pid() const {
  const auto lines = lines_of(server_ / "data/postmaster.pid");
  const pid_t recorded =
      lines.empty() ? 0 : static_cast<pid_t>(std::strtol(lines[0].c_str(), nullptr, 10));
  if (recorded <= 0 || !is_alive(recorded)) return std::nullopt;
  // After a reboot the number may be another program's, or another store's.
  const fs::path process = fmt::format("/proc/{}", recorded);
  std::error_code hidden;
  const bool works_here = fs::equivalent(process / "cwd", server_ / "data", hidden);
  if (hidden ? read_file(process / "comm") != "postgres\n" : !works_here) return std::nullopt;
  return recorded;
}

bool embedded_server::is_ready() const {
  const auto lines = lines_of(server_ / "data/postmaster.pid");
  constexpr std::size_t status_line = 7;
  return lines.size() > status_line && lines[status_line].starts_with("ready") && pid();
}

void embedded_server::check_machine() const {
  const auto owner = lines_of(folder_ / "machine");
  if (owner.empty() || owner[0] == machine_name()) return;
  throw store_unreachable(fmt::format(
      "{0} belongs to the machine {1}, and this is {2}. Use it from {1}, or set another FAUST_HOME "
      "here. To move it, run `faust down` on {1}, then remove {3}",
      where_.describe(), owner[0], machine_name(), (folder_ / "machine").string()));
}

void embedded_server::fail(const std::string& what) const {
  const auto lines = lines_of(folder_ / "postgres.log");
  std::string last;
  for (std::size_t n = lines.size() - std::min<std::size_t>(lines.size(), 4); n < lines.size();
       ++n) {
    last += "\n  " + lines[n];
  }
  throw store_unreachable(fmt::format("{} {}. The end of {}:{}", where_.describe(), what,
                                      (folder_ / "postgres.log").string(), last));
}

std::optional<int> embedded_server::major_version() const {
  const auto version = lines_of(server_ / "data/PG_VERSION");
  return version.empty() ? std::nullopt : std::optional(std::stoi(version[0]));
}

std::optional<bundled_postgres> embedded_server::bundled() const {
  return bundled_postgres::find(where_.home, major_version());
}

fs::path embedded_server::programs() const {
  const auto own = bundled();
  if (own && !account_) return (own->folder / bundled_postgres::program).parent_path();
  try {
    return find_postgres_programs(major_version());
  } catch (const store_unreachable&) {
    if (!own) throw;
    // The server finds its files by their real path, which only root can follow.
    throw store_unreachable(fmt::format(
        "PostgreSQL refuses to run as root, and no other account can reach the copy in {}; log in "
        "to this host as an ordinary user, or install PostgreSQL on it",
        own->folder.string()));
  }
}

fs::path embedded_server::draft_cluster() const {
  make_private_folder(server_);
  if (account_ && ::chown(server_.c_str(), account_->user, account_->group) != 0) {
    throw store_unreachable(
        fmt::format("cannot hand {} to the server's account: {}; choose another FAUST_HOME",
                    server_.string(), system_message()));
  }
  fs::path draft = server_ / "draft";
  fs::remove_all(draft);
  if (const auto own = bundled(); own && !account_) {
    fs::copy(own->folder / bundled_postgres::cluster, draft, fs::copy_options::recursive);
    fs::permissions(draft, fs::perms::owner_all);
    return draft;
  }
  const server_files files(server_);
  if (!run_to_end(files.running(
          {programs() / "initdb", "--pgdata", inherited_folder + "/draft", "--username=postgres",
           "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync", "--no-instructions"},
          account_))) {
    fail("could not be made");
  }
  return draft;
}

void embedded_server::create() const {
  const fs::path draft = draft_cluster();
  const server_files files(server_);
  const auto configuration = descriptor::open(draft / "postgresql.conf", O_WRONLY | O_APPEND);
  // One syncfs takes a sixth of the time of initdb's thousand fsyncs.
  if (configuration.write(settings) != settings.size() || ::syncfs(files.folder.get()) != 0) {
    fail("could not be written: " + system_message());
  }
  fs::rename(draft, server_ / "data");
  ::fsync(files.folder.get());
}

// PostgreSQL takes any process with the recorded number for its old self, even a zombie. The rest
// of the file stays, since by it the new server knows whether old backends are still at work.
void embedded_server::remove_stale_locks() const {
  ::unlink((server_ / ".s.PGSQL.5432.lock").c_str());
  const auto file = descriptor::open(server_ / "data/postmaster.pid", O_RDWR);
  if (!file) return;
  std::string content = file.read_to_end();
  const auto first_end = content.find('\n');
  if (first_end == std::string::npos) {
    ::unlink((server_ / "data/postmaster.pid").c_str());
    return;
  }
  content.replace(0, first_end, "2147483647");
  if (::pwrite(file.get(), content.data(), content.size(), 0) < 0) fail("has a stale lock file");
}

void embedded_server::launch(clock::time_point deadline) const {
  std::error_code absent;
  if (fs::file_size(folder_ / "postgres.log", absent) > largest_log) {
    fs::rename(folder_ / "postgres.log", folder_ / "postgres.1.log", absent);
  }
  // A killed server's backends take a moment to notice and leave, and until then it cannot start.
  int tries_left = 10;
  std::optional<pid_t> running = pid();
  while (!is_ready()) {
    if (clock::now() > deadline) fail("is still starting");
    if (running && is_alive(*running)) {
      std::this_thread::sleep_for(1ms);
      continue;
    }
    if (tries_left-- == 0) fail("does not start");
    if (running) std::this_thread::sleep_for(200ms);
    remove_stale_locks();
    const server_files files(server_);
    running = start_detached(files.running(
        {programs() / "postgres", "-D", inherited_folder + "/data", "-k", inherited_folder, "-c",
         fmt::format("max_connections={}", most_connections()), "-c",
         fmt::format("max_locks_per_transaction={}", locks_per_connection())},
        account_));
  }
}

void embedded_server::create_role() const {
  connection admin(where_.uri() + "&user=postgres");
  admin.execute({R"(do $$ begin
                      if to_regrole('faust') is null then create role faust login createrole; end if;
                      grant create on database postgres to faust;
                    end $$)",
                 {}},
                clock::now() + 30s);
}

void embedded_server::start(std::chrono::seconds patience) const {
  const auto deadline = clock::now() + patience;
  make_private_folder(folder_);
  const auto lock = hold_lock(folder_, deadline);
  check_machine();
  try {
    fs::permissions(folder_, fs::perms::owner_all);
    if (!fs::exists(folder_ / "machine")) write_file(folder_ / "machine", machine_name() + "\n");
    if (!fs::exists(server_ / "data")) create();
    launch(deadline);
    if (!exists()) {
      create_role();
      write_file(folder_ / "complete", "");
    }
  } catch (const store_unreachable&) {
    throw;
  } catch (const std::runtime_error& failure) {
    throw store_unreachable(
        fmt::format("{} cannot be started: {}", where_.describe(), failure.what()));
  }
}

bool embedded_server::stop() const {
  if (!fs::exists(folder_)) return false;
  const auto lock = hold_lock(folder_, clock::now() + 60s);
  check_machine();
  const auto running = pid();
  if (!running) return false;
  ::kill(*running, SIGINT);
  if (!wait_until_gone(*running, 120s)) fail("does not stop");
  return true;
}

}  // namespace faust::store
