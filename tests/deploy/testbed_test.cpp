#include <fmt/core.h>
#include <sys/wait.h>

#include "tests/support/cluster.hpp"
#include "tests/support/paths.hpp"

namespace faust::test {
namespace {

class Testbed : public cluster {
 protected:
  /// Whether an sshd answers a user of that host. Loss is silent, so a no takes time.
  bool reaches(const std::string& from, const std::string& to, bool expected) {
    const auto code =
        fmt::format("timeout {} bash -c 'head -c 3 </dev/tcp/{}/22'", expected ? "20" : "0.15", to);
    return (from == here ? sh(code) : sh_on(from, code)).out == "SSH";
  }
  void expect_route(const std::string& from, const std::string& to, bool expected) {
    EXPECT_EQ(reaches(from, to, expected), expected) << from << " to " << to;
  }
};

TEST_F(Testbed, AHostSeesNothingOfTheTestButWhatIsShared) {
  add_host("a", {.shell = "/bin/tcsh",
                 .banner = true,
                 .spaced_home = true,
                 .noexec_home = true,
                 .shared = {folder() / "both"}});
  add_host("b", {.with_postgres = true});
  EXPECT_EQ(ok("ssh -F ~/.ssh/config a 'hostname; whoami; pwd; echo $shell'"),
            "Welcome to a!\na\nada\n/home/ada lovelace\n/bin/tcsh");
  for (const auto& path : {folder() / "work", source_folder(), build_folder(), home_of("b")})
    EXPECT_EQ(sh_on("a", fmt::format("test -e '{}'", path.string()), "root").code, 1) << path;
  const std::string libraries = "shopt -s nullglob; echo /usr/lib/*/lib{pq,ssh}.so.?";
  EXPECT_EQ(ok_on("a", libraries), "");
  EXPECT_THAT(ok_on("b", libraries), HasSubstr("libpq"));
  EXPECT_EQ(sh_on("a", "cp /bin/true . && ./true").code, 126);
  ok_on("a", fmt::format("whoami >'{}/both/name'", folder().string()), "bob");
  EXPECT_EQ(read(folder() / "both/name"), "bob\n");
}

TEST_F(Testbed, BastionsAndFirewallsLimitRoutes) {
  add_host("gate");
  add_host("inner", {.behind = "gate"});
  add_host("walled", {.firewalled = true});
  expect_route("gate", "inner", true);
  expect_route(here, "inner", false);
  expect_route("inner", "walled", false);
  expect_route("gate", "walled", true);
  expect_route("walled", "gate", false);
}

TEST_F(Testbed, LinksAreCutAndRestored) {
  add_host("a");
  add_host("b");
  cut("a");
  expect_route("b", "a", false);
  restore("a");
  cut(here);
  expect_route("b", "a", true);
  expect_route(here, "a", false);
  allow_only_ssh_to("a");
  expect_route(here, "a", true);
  expect_route(here, "b", false);
  restore(here);
  expect_route(here, "b", true);
}

TEST_F(Testbed, ALinkCanBeSlow) {
  using namespace std::chrono_literals;
  add_host("a");
  delay("a", 100ms);
  const auto began = std::chrono::steady_clock::now();
  expect_route(here, "a", true);
  EXPECT_GT(std::chrono::steady_clock::now() - began, 200ms);
}

TEST_F(Testbed, AHostThatBootsAgainHasKeptOnlyItsHome) {
  add_host("a");
  ok_on("a", "touch kept /tmp/lost; setsid -f sleep 1000");
  kill_host("a");
  boot_host("a");
  EXPECT_EQ(ok("ssh -F ~/.ssh/config a 'ls . /tmp; ! pgrep -x sleep'"), ".:\nkept\n\n/tmp:");
}

TEST_F(Testbed, NothingOutlivesAnOwnerThatIsKilled) {
  write("inner", R"sh("$1" add a
                    setsid -f sleep 1000
                    read -r init <"$TESTBED/hosts/a/pid"
                    echo "$TESTBED" >bed
                    echo "$init $(pgrep --ns $$ --nslist net | xargs)" >pids
                    exec sleep 1000)sh");
  const pid_t owner = start(fmt::format(
      "exec '{0}/scripts/testbed' run bash inner '{0}/scripts/testbed'", source_folder().string()));
  const auto pids = await_pids("pids", 4);
  ::kill(owner, SIGKILL);
  finish(owner);
  await_gone(pids);
  EXPECT_FALSE(std::filesystem::exists(await_file("bed")));
}

}  // namespace
}  // namespace faust::test
