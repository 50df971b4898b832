#include "framework/deploy/ssh/ssh.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <random>

#include "tests/support/cluster.hpp"

namespace faust::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using client = ssh::destination::client;
using kind = ssh::failure::kind;
using std::chrono::steady_clock;

std::string output_of(const ssh::command& running) {
  return store::descriptor(::dup(running.stream())).read_to_end();
}

std::string run(const ssh::destination& where, const std::string& line = "echo $USER@`hostname`") {
  std::string output = output_of(ssh::command(where, line));
  if (output.ends_with('\n')) output.pop_back();
  return output;
}

bool send_all(const ssh::command& running, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(running.stream(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0) return false;
    bytes.remove_prefix(sent);
  }
  return true;
}

/// The message, if the failure is of that kind.
std::string failure_of(kind expected, const std::function<void()>& action) {
  try {
    action();
  } catch (const ssh::failure& problem) {
    EXPECT_EQ(problem.what_kind, expected) << problem.what();
    return problem.what();
  }
  ADD_FAILURE() << "it did not fail";
  return "";
}

std::string failure_of(kind expected, const ssh::destination& where) {
  return failure_of(expected, [&] { run(where); });
}

std::ptrdiff_t open_descriptors() {
  return std::distance(fs::directory_iterator("/proc/self/fd"), {});
}

class Ssh : public cluster {
 protected:
  [[nodiscard]] virtual client carrier() const { return client::automatic; }

  [[nodiscard]] ssh::destination to(const std::string& host) const {
    ssh::destination where;
    where.host = host;
    where.through = carrier();
    where.control_folder = folder() / (std::string(70, 'c') + " 100%");
    return where;
  }

  /// The first setting wins, so these go in front.
  void configure(const std::string& lines) {
    write(ssh_folder() / "config", lines + "\n" + read(ssh_folder() / "config"));
  }

  void authorize(const std::string& host, const std::string& line) {
    write(home_of(host) / ".ssh/authorized_keys", line + "\n");
  }

  /// Runs it with no ssh on PATH.
  template <class Action>
  auto without_ssh(Action action) {
    const std::string path = std::getenv("PATH");
    const std::shared_ptr<void> back(nullptr, [&](void*) { ::setenv("PATH", path.c_str(), 1); });
    ::setenv("PATH", "/nonexistent", 1);
    return action();
  }
};

class SshCarrier : public Ssh, public testing::WithParamInterface<client> {
 protected:
  [[nodiscard]] client carrier() const override { return GetParam(); }
};

INSTANTIATE_TEST_SUITE_P(By, SshCarrier, testing::Values(client::libssh, client::system),
                         [](const auto& each) {
                           return each.param == client::libssh ? "libssh" : "system";
                         });

TEST_P(SshCarrier, FollowsTheConfiguration) {
  add_host("a", {.shell = "/bin/tcsh", .banner = true, .spaced_home = true, .port = 2222});
  ok(R"(cd ~/.ssh
        mv id_ed25519 'key for ada'
        sed 's/^[^ ]*/nickname/' known_hosts >'other hosts'
        ssh-keygen -H -f 'other hosts'
        rm known_hosts
        printf 'Match originalhost work\n User ada\n Port 2222\n' >more)");
  write(ssh_folder() / "config", fmt::format(R"(Include {}/more
    Host work
      HostName {}
      HostKeyAlias nickname
      IdentityFile "~/.ssh/key for %r"
      UserKnownHostsFile "~/.ssh/other hosts"
      RequestTTY force
      RemoteCommand tmux
      LocalForward 9999 localhost:22)",
                                             ssh_folder().string(), address_of("a")));
  EXPECT_EQ(run(to("work")), "Welcome to a!\nada@a");
  EXPECT_THAT(failure_of(kind::refused, to("bob@work")),
              AllOf(HasSubstr("bob@work: it took no key for bob"), HasSubstr("ssh-copy-id")));
}

TEST_P(SshCarrier, UsesTheAgentUnlessToldNotTo) {
  add_host("a");
  ok("ssh-keygen -q -t ed25519 -N '' -f other; cp ~/.ssh/id_ed25519 plain\n"
     "ssh-keygen -q -p -a 1 -N secret -f ~/.ssh/id_ed25519");
  EXPECT_THAT(failure_of(kind::needs_login, to("a")), HasSubstr("needs its passphrase"));

  auto where = to("a");
  where.agent_socket = folder() / "agent";
  start("exec ssh-agent -D -a ../agent >/dev/null");
  eventually("the agent", [&] { return sh("SSH_AUTH_SOCK=../agent ssh-add plain").code == 0; });
  EXPECT_EQ(run(where), "ada@a");
  ::setenv("SSH_AUTH_SOCK", where.agent_socket.c_str(), 1);
  fs::remove(ssh_folder() / "id_ed25519");
  EXPECT_EQ(run(to("a")), "ada@a");
  where.identity = folder() / "work/other";
  fs::remove(ssh_folder() / "id_ed25519.pub");
  EXPECT_THAT(failure_of(kind::refused, where), HasSubstr("tried " + where.identity));
}

TEST_P(SshCarrier, JumpsThroughBastionsEachWithItsOwnSettings) {
  add_host("outer", {.port = 2201});
  add_host("middle", {.behind = "outer", .port = 2202});
  add_host("inner", {.behind = "middle"});
  configure("Host inner\n ProxyJump ada@outer:2201,middle\nHost middle\n ProxyJump nowhere");
  EXPECT_EQ(run(to("inner")), "ada@inner");

  const auto route = ssh::route_to(to("inner"));
  ASSERT_EQ(route.size(), 3);
  EXPECT_EQ(route[1].plain.port, 2202);
  EXPECT_EQ(run(route[1].own), "ada@middle");
}

TEST_P(SshCarrier, NeverAcceptsAHostKeySilently) {
  add_host("gate", {.unknown_key = true});
  add_host("a", {.behind = "gate", .unknown_key = true, .port = 2222});
  configure("StrictHostKeyChecking no");
  const std::string gate = fingerprint_of("gate");
  const std::string first = fingerprint_of("a");
  EXPECT_THAT(failure_of(kind::host_key, to("a")),
              AllOf(HasSubstr("gate (on the way to a): its host key is not known"),
                    HasSubstr("--accept-key " + gate)));
  EXPECT_EQ(read(ssh_folder() / "known_hosts"), "");
  EXPECT_THAT(failure_of(kind::host_key, [&] { ssh::accept_host_keys(to("a"), {gate}); }),
              HasSubstr("--accept-key " + first));
  ssh::accept_host_keys(to("a"), {first});
  EXPECT_EQ(run(to("a")), "ada@a");

  change_key("a");
  const std::string second = fingerprint_of("a");
  const auto remedy =
      fmt::format("ssh-keygen -R '[a]:2222' -f {}/known_hosts", ssh_folder().string());
  EXPECT_THAT(failure_of(kind::host_key, to("a")),
              AllOf(HasSubstr("has changed, to " + second), HasSubstr(remedy)));
  failure_of(kind::host_key, [&] { ssh::accept_host_keys(to("a"), {second}); });
  ok(remedy);
  EXPECT_THAT(failure_of(kind::host_key, [&] { ssh::route_to(to("a")); }),
              HasSubstr("--accept-key " + second));
}

TEST_P(SshCarrier, SaysWhyItCannotGetIn) {
  add_host("a", {.second_factor = true});
  answer_prompts();
  EXPECT_THAT(failure_of(kind::needs_login, to("a")), HasSubstr("second factor"));
  EXPECT_THAT(prompts(), IsEmpty());
  EXPECT_THAT(failure_of(kind::unreachable, to("a:23")),
              AllOf(HasSubstr("cannot connect to a port 23"), HasSubstr("Connection refused")));
  EXPECT_THAT(failure_of(kind::refused, to("-v")), HasSubstr("cannot name a host"));
  ok("sed 's/^/@revoked /' ~/.ssh/known_hosts >more; cat more >>~/.ssh/known_hosts");
  EXPECT_THAT(failure_of(kind::host_key, to("a")), HasSubstr("is revoked"));
}

TEST_P(SshCarrier, CarriesMuchBothWaysIntactAndHoldsLittle) {
  add_host("gate");
  add_host("a", {.behind = "gate"});
  std::string data(24 << 20, '\0');
  std::mt19937_64 random(1);
  for (std::size_t n = 0; n < data.size(); n += 61) data[n] = static_cast<char>(random());

  const ssh::command echo(to("a"), "cat; seq 5000 >&2");
  std::string_view rest = data;
  // With nobody reading, every buffer on the way fills, and then no more is taken.
  for (pollfd room{echo.stream(), POLLOUT, 0}; !rest.empty() && ::poll(&room, 1, 100) > 0;)
    rest.remove_prefix(std::max(0L, ::send(echo.stream(), rest.data(), rest.size(), MSG_DONTWAIT)));
  EXPECT_FALSE(rest.empty());
  auto writer =
      std::async([&] { return send_all(echo, rest) && ::shutdown(echo.stream(), SHUT_WR) == 0; });
  EXPECT_TRUE(output_of(echo) == data);
  EXPECT_TRUE(writer.get());
  EXPECT_EQ(echo.errors().size(), 4096);
  EXPECT_THAT(echo.errors(), testing::EndsWith("4999\n5000\n"));
}

TEST_P(SshCarrier, EndsPromptlyAndLeavesNothing) {
  add_host("a");
  const auto before = open_descriptors();
  {
    const ssh::command quitter(to("a"), "echo bye; echo why >&2");
    while (send_all(quitter, std::string(1 << 16, 'x'))) continue;
    EXPECT_EQ(output_of(quitter), "bye\n");
    EXPECT_EQ(quitter.errors(), "why\n");
  }
  failure_of(kind::refused, to("bob@a"));

  std::optional<ssh::command> stuck(std::in_place, to("a"), "cat");
  EXPECT_NE(::fcntl(stuck->stream(), F_GETFD) & FD_CLOEXEC, 0);
  cut("a");
  const std::string filler(1 << 16, 'x');
  while (::send(stuck->stream(), filler.data(), filler.size(), MSG_DONTWAIT) > 0) continue;
  const auto began = steady_clock::now();
  stuck.reset();
  EXPECT_LT(steady_clock::now() - began, 2s);
  EXPECT_EQ(open_descriptors(), before);
  EXPECT_EQ(::waitpid(-1, nullptr, WNOHANG), -1);
}

TEST_P(SshCarrier, ARouteAndARestrictedKeyNeedNothingElse) {
  add_host("gate");
  add_host("a", {.behind = "gate"});
  auto where = to("a");
  for (const auto& each : ssh::route_to(where)) where.route.push_back(each.plain);
  where.identity = folder() / "keys/keeper";
  const std::string key = ssh::ensure_key(where.identity);
  EXPECT_EQ(ssh::ensure_key(where.identity), key);
  EXPECT_EQ(fs::status(where.identity).permissions(), fs::perms(0600));
  authorize("gate", R"(restrict,port-forwarding,permitopen="a:22",command="false" )" + key);
  authorize("a", R"(restrict,command="echo forced" )" + key);
  fs::remove_all(ssh_folder());
  EXPECT_EQ(run(where), "forced");

  auto astray = where;
  astray.route[1].port = 23;
  EXPECT_THAT(failure_of(kind::refused, astray), HasSubstr("not allow forwarding to a port 23"));
  where.route[1].host_keys = where.route[0].host_keys;
  EXPECT_THAT(failure_of(kind::host_key, where), HasSubstr(fingerprint_of("a")));
}

TEST_F(Ssh, NeedsNoSystemSshAndNoAccount) {
  add_host("gate", {.port = 2201});
  add_host("a", {.behind = "gate"});
  EXPECT_EQ(without_ssh([&] { return run(to("a")); }), "ada@a");

  auto where = to("a");
  for (const auto& each : ssh::route_to(where)) where.route.push_back(each.plain);
  where.identity = ssh_folder() / "id_ed25519";
  ::unsetenv("HOME");
  const uid_t unlisted = 987654;
  ASSERT_EQ(::setresuid(unlisted, 0, 0), 0);
  const std::shared_ptr<void> back(nullptr, [](void*) { EXPECT_EQ(::setresuid(0, 0, 0), 0); });
  EXPECT_EQ(run(where), "ada@a");
}

TEST_F(Ssh, ServesManyThreadsAndIdlesForFree) {
  add_host("a");
  std::vector<std::future<ssh::command>> starting(6);
  for (auto& each : starting) each = std::async([&] { return ssh::command(to("a"), "echo; cat"); });
  std::vector<ssh::command> commands;
  for (auto& each : starting) {
    char greeting = 0;
    EXPECT_EQ(::read(commands.emplace_back(each.get()).stream(), &greeting, 1), 1);
  }
  const auto used = std::clock();
  pollfd silent{commands[0].stream(), POLLIN, 0};
  EXPECT_EQ(::poll(&silent, 1, 100), 0);
  EXPECT_LT(std::clock() - used, CLOCKS_PER_SEC / 100);

  kill_host("a");
  boot_host("a");
  EXPECT_TRUE(send_all(commands[0], "anyone?"));
  EXPECT_EQ(output_of(commands[0]), "");
}

TEST_F(Ssh, StandardErrorDoesNotUndoBackPressure) {
  add_host("a");
  const ssh::command flood(to("a"),
                           "for n in `seq 200`; do head -c 200000 /dev/zero; "
                           "echo $n | tee -a progress >&2; done");
  const fs::path file = home_of("a") / "progress";
  std::string progress = await_file(file);
  for (std::string before; before != progress; progress = read(file)) {
    before = progress;
    ::poll(nullptr, 0, 100);
  }
  EXPECT_THAT(progress, Not(HasSubstr("100")));
  EXPECT_EQ(output_of(flood).size(), 200 * 200000);
}

TEST_F(Ssh, ASecondFactorIsAskedOnce) {
  add_host("a", {.second_factor = true});
  answer_prompts("wrong");
  EXPECT_THAT(failure_of(kind::needs_login, [&] { ssh::log_in(to("a")); }),
              HasSubstr("the login was not accepted"));
  answer_prompts();
  const auto [ours, inheritable] = store::descriptor::pipe();
  store::descriptor held(::dup(inheritable.get()));
  ssh::log_in(to("a"));
  ssh::log_in(to("a"));
  EXPECT_THAT(ok("ls -l /proc/$(pgrep --ns $$ --nslist net -x ssh)/fd"), Not(HasSubstr("pipe")));
  const ssh::command through_master(to("a"), "echo out; echo why >&2");
  EXPECT_EQ(output_of(through_master), "out\n");
  EXPECT_EQ(through_master.errors(), "why\n");
  EXPECT_EQ(run(to("a")), "ada@a");
  EXPECT_EQ(prompts().size(), 2);
  ssh::log_out(to("a").control_folder);
  failure_of(kind::needs_login, to("a"));
}

TEST_F(Ssh, ABastionIsAskedOnceForAllBehindIt) {
  add_host("gate", {.second_factor = true});
  add_host("a", {.behind = "gate"});
  add_host("b", {.behind = "gate"});
  add_host("c", {.behind = "gate"});
  EXPECT_THAT(failure_of(kind::needs_login, to("a")), HasSubstr("gate (on the way to a)"));
  answer_prompts();
  auto meanwhile = std::async([&] { ssh::log_in(to("b")); });
  ssh::log_in(to("a"));
  meanwhile.get();
  for (const std::string host : {"a", "b", "c"}) EXPECT_EQ(run(to(host)), "ada@" + host);
  EXPECT_THAT(prompts(), ElementsAre(HasSubstr("ada@gate")));
  EXPECT_THAT(failure_of(kind::unreachable, to("c:23")), HasSubstr("c port 23"));
}

TEST_F(Ssh, TurnsToTheSystemsSshForWhatOnlyItCanDo) {
  add_host("gate", {.second_factor = true});
  add_host("a", {.behind = "gate"});
  configure(
      fmt::format("Host gate\n ControlPath {}/master\n"
                  "Host a\n ProxyCommand ssh -F {}/config -W %h:%p gate",
                  folder().string(), ssh_folder().string()));
  answer_prompts();
  ok("ssh -F ~/.ssh/config -fNM gate");
  EXPECT_EQ(run(to("gate")), "ada@gate");
  EXPECT_THAT(failure_of(kind::refused, [&] { ssh::route_to(to("a")); }), HasSubstr("ProxyJump"));

  authorize("a", ok("ssh-keygen -q -t ed25519 -N '' -f ca\n"
                    "ssh-keygen -q -s ca -I test -n ada ~/.ssh/id_ed25519.pub\n"
                    "echo cert-authority $(cat ca.pub)"));
  EXPECT_EQ(run(to("a")), "ada@a");
  change_key("a");
  EXPECT_THAT(failure_of(kind::host_key, to("a")), HasSubstr(fingerprint_of("a")));
}

}  // namespace
}  // namespace faust::test
