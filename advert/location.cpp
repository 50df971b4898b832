#include "advert/location.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <faust/error.hpp>

#include "advert/descriptor.hpp"
#include "advert/login.hpp"
#include "advert/process.hpp"

namespace faust::store {
namespace {

namespace fs = std::filesystem;

fs::path default_home() {
  if (auto state = environment_variable("XDG_STATE_HOME")) return fs::path(*state) / "faust";
  if (auto home = environment_variable("HOME")) return fs::path(*home) / ".local/state/faust";
  throw invalid_input("neither FAUST_HOME nor HOME is set; set FAUST_HOME to a folder of yours");
}

// A new password is not to cost an agent its settings and its files.
std::string lasting_part(const std::string& uri) try {
  return has_password(uri) ? without_password(uri) : uri;
} catch (const store_unreachable&) {
  return uri;
}

}  // namespace

std::string short_hash(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char c : text) hash = (hash ^ c) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const unsigned char c : text) {
    const bool plain =
        c < 128 && (std::isalnum(c) != 0 || c == '/' || c == '.' || c == '-' || c == '_');
    encoded += plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return encoded;
}

// A socket's path is limited to about 100 bytes, and libpq takes a comma for a list of hosts.
fs::path usable_socket_folder(const fs::path& folder) {
  const std::size_t longest = sizeof(sockaddr_un::sun_path) - sizeof("/.s.PGSQL.5432");
  if (folder.native().size() <= longest && folder.native().find(',') == std::string::npos) {
    return folder;
  }
  const fs::path links = fmt::format("/tmp/faust-{}", ::geteuid());
  ::mkdir(links.c_str(), 0700);
  struct stat status {};
  if (::lstat(links.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
      status.st_uid != ::geteuid() || (status.st_mode & 077) != 0) {
    throw store_unreachable(fmt::format(
        "{} is too long a path for a socket, and {} is not private enough to hold a link to it; "
        "choose a shorter FAUST_HOME",
        folder.string(), links.string()));
  }
  fs::path link = links / short_hash(folder.native());
  std::error_code exists;
  fs::create_directory_symlink(folder, link, exists);
  return link;
}

std::string socket_uri(const fs::path& folder) {
  return "postgresql://faust@/postgres?port=5432&host=" +
         percent_encoded(usable_socket_folder(folder).native());
}

location location::from_environment() {
  const auto chosen = environment_variable("FAUST_HOME");
  std::error_code unreadable;
  const fs::path home = fs::absolute(chosen ? fs::path(*chosen) : default_home());
  const fs::path resolved = fs::weakly_canonical(home, unreadable);
  location found{((unreadable ? home : resolved) / "").parent_path(),
                 environment_variable("FAUST_STORE")};
  const auto url = found.external ? std::nullopt : read_file(found.store_host_folder() / "url");
  return url ? found.on_host(*url) : found;
}

location location::on_host(const std::string& url) const {
  location moved{home, std::nullopt, url};
  moved.external = socket_uri(moved.tunnel_folder());
  return moved;
}

fs::path location::tunnel_folder() const {
  return store_host_folder() / short_hash(machine_name() + " " + store_host).substr(0, 8);
}

std::string location::uri() const {
  return external ? *external : socket_uri(store_folder() / "server");
}

std::string location::describe() const {
  if (!store_host.empty()) return "the store on " + store_host;
  return external ? "the store named by FAUST_STORE" : "the store in " + store_folder().string();
}

fs::path location::agent_folder(const std::string& agent_name) const {
  std::string name = machine_name();
  if (external) name += "." + short_hash(lasting_part(*external));
  if (!agent_name.empty()) name += "." + agent_name;
  return home / "agents" / name;
}

bool location::is_stopped() const {
  return ::access((agent_folder() / "stopped").c_str(), F_OK) == 0;
}

descriptor location::begin_stopping() const {
  make_private_folder(agent_folder());
  for (;;) {
    auto mark = descriptor::open(agent_folder() / "stopped", O_RDWR | O_CREAT);
    struct stat status {};
    if (!mark) throw error("cannot write in " + agent_folder().string() + ": " + system_message());
    TEMP_FAILURE_RETRY(::flock(mark.get(), LOCK_EX));
    if (::fstat(mark.get(), &status) != 0 || status.st_nlink > 0) return mark;
  }
}

void location::resume() const {
  const auto mark = descriptor::open(agent_folder() / "stopped", O_RDWR);
  if (!mark) return;
  TEMP_FAILURE_RETRY(::flock(mark.get(), LOCK_EX));
  struct stat status {};
  if (::fstat(mark.get(), &status) == 0 && status.st_nlink > 0)
    ::unlink((agent_folder() / "stopped").c_str());
}

const std::string& boot_id() {
  static const std::string id =
      read_file("/proc/sys/kernel/random/boot_id").value_or(machine_name()).substr(0, 36);
  return id;
}

const std::string& machine_name() {
  static const std::string name = [] {
    std::array<char, 256> buffer{};
    ::gethostname(buffer.data(), buffer.size() - 1);
    return std::string(buffer.data());
  }();
  return name;
}

}  // namespace faust::store
