#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>

#include "advert/connection.hpp"
#include "advert/location.hpp"
#include "advert/process.hpp"
#include "framework/deploy/ssh/child.hpp"
#include "framework/deploy/ssh/configuration.hpp"
#include "framework/deploy/ssh/failures.hpp"
#include "framework/deploy/ssh/masters.hpp"
#include "framework/deploy/ssh/sockets.hpp"
#include "framework/deploy/ssh/system_line.hpp"
#include "framework/deploy/ssh/way.hpp"

namespace faust::ssh {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds longest_silence{4};

// A process in the background would be stopped at the prompt, and keep the turn from all others.
store::descriptor open_terminal() {
  auto terminal = store::descriptor::open("/dev/tty", O_WRONLY | O_NOCTTY);
  return terminal && ::tcgetpgrp(terminal.get()) == ::getpgrp() ? std::move(terminal)
                                                                : store::descriptor();
}

void say(const std::string& line) { static_cast<void>(open_terminal().write(line + "\n")); }

// One login at a time: prompts do not mix, and a bastion is asked about once for all behind it.
store::descriptor take_turn(const std::filesystem::path& control_folder) {
  store::make_private_folder(control_folder);
  auto lock = store::descriptor::open(control_folder / "turn", O_RDWR | O_CREAT);
  if (lock && ::flock(lock.get(), LOCK_EX | LOCK_NB) != 0)
    say("waiting for another login to end; it may be asking in another terminal");
  if (!lock || TEMP_FAILURE_RETRY(::flock(lock.get(), LOCK_EX)) != 0) {
    throw failure(failure::kind::refused, fmt::format("cannot lock {}: {}", control_folder.string(),
                                                      store::system_message()));
  }
  return lock;
}

// The terminal gets ssh's messages too, since a server's instructions are among them.
std::string run_until_detached(const std::vector<std::string>& line,
                               const store::descriptor& terminal) {
  auto [messages, messages_end] = socket_pair();
  child ssh(line, {.errors = messages_end.get(), .may_ask = true});
  messages_end.close();
  std::string log;
  std::array<char, 4096> piece;
  for (ssize_t got = 0;
       (got = TEMP_FAILURE_RETRY(::read(messages.get(), piece.data(), piece.size()))) > 0;) {
    const std::string_view text(piece.data(), got);
    log += text;
    if (terminal) static_cast<void>(terminal.write(text));
  }
  ssh.wait();
  return log;
}

void end_master(const std::string& socket) {
  const auto master = connect_to_local(socket);
  if (!master || system_ssh().empty()) return;
  output_of(line_to_log_out(socket));
  std::array gone{pollfd{master.get(), POLLRDHUP, 0}};
  await(gone, std::chrono::steady_clock::now() + patience_per_leg);
}

// A master removes its socket some time after it ends, so each has a name of its own.
void put_in_place(const fs::path& socket, const fs::path& link) {
  std::error_code none;
  const auto earlier = fs::read_symlink(link, none);
  fs::remove(link);
  fs::create_symlink(socket.filename(), link);
  if (earlier.empty()) return;
  end_master(link.parent_path() / earlier);
  fs::remove(link.parent_path() / earlier, none);
}

// An earlier master stays until this one is in.
void start_master(way legs) {
  const leg& machine = legs.back();
  const auto terminal = open_terminal();
  if (!can_ask()) {
    throw failure(failure::kind::needs_login,
                  fmt::format("{}: needs login, and there is no terminal to ask on; run this in "
                              "the foreground of one, or set SSH_ASKPASS",
                              describe(machine)));
  }
  const fs::path link = own_master(legs);
  const auto socket = link.parent_path() / fmt::format("{:016x}", store::random_token());
  const std::string log = run_until_detached(line_to_log_in(legs, socket), terminal);
  if (connect_to_local(socket)) return put_in_place(socket, link);
  const failure problem = failure_in(log, legs);
  if (problem.what_kind != failure::kind::needs_login) throw_explained(problem, legs);
  throw failure(problem.what_kind, fmt::format("{}: the login was not accepted ({}); try again",
                                               describe(machine), gist_of(log)));
}

// The way as far as the first machine whose kept login is silent; empty if none is.
way silent_part(way legs) {
  for (std::size_t n = 1; n <= legs.size(); ++n) {
    const auto part = legs.first(n);
    if (connect_to_local(own_master(part)) && master_is_silent(part, longest_silence)) return part;
  }
  return {};
}

}  // namespace

bool can_ask() {
  if (open_terminal()) return true;
  const auto wish = store::environment_variable("SSH_ASKPASS_REQUIRE").value_or("");
  return store::environment_variable("SSH_ASKPASS") &&
         (wish == "force" || wish == "prefer" ||
          !store::descriptor::open("/dev/tty", O_WRONLY | O_NOCTTY));
}

bool has_logged_in(const std::filesystem::path& control_folder) {
  return fs::exists(control_folder / "turn");
}

bool renew_login(const destination& where) {
  if (!has_logged_in(where.control_folder) || !can_ask()) return false;
  const auto legs = legs_to(where);
  const auto master_of = [&](std::size_t count) {
    std::error_code none;
    return fs::read_symlink(own_master(way(legs).first(count)), none);
  };
  std::vector<fs::path> earlier;
  for (std::size_t n = 1; n <= legs.size(); ++n) earlier.push_back(master_of(n));
  const auto silent = silent_part(legs);
  if (silent.empty()) return false;
  const auto turn = take_turn(where.control_folder);
  for (auto n = silent.size(); n <= legs.size(); ++n) {
    // Another command may have had its turn first.
    if (master_of(n) != earlier[n - 1]) continue;
    say(describe(legs[n - 1]) + ": the login that was kept does not answer; logging in anew");
    start_master(way(legs).first(n));
  }
  return true;
}

void log_in(const destination& where) {
  if (where.control_folder.empty()) throw invalid_input("a login needs a control folder");
  const auto legs = legs_to(where);
  const auto turn = take_turn(where.control_folder);
  std::size_t entered = legs.size();
  while (entered > 0 && live_master(way(legs).first(entered)).empty()) --entered;
  while (entered < legs.size()) start_master(way(legs).first(++entered));
}

void log_out(const std::filesystem::path& control_folder) {
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(control_folder, missing)) {
    // One that does not answer may be another machine's, in a shared home.
    if (entry.is_socket(missing) && !entry.is_symlink(missing))
      end_master(socket_folder(control_folder) / entry.path().filename());
  }
}

}  // namespace faust::ssh
