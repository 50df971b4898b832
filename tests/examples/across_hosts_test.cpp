#include <fmt/core.h>

#include "framework/deploy/login.hpp"
#include "tests/support/cluster.hpp"

namespace faust::test {
namespace {

/// The image example on three hosts that share no files, and have no libpq.
class LongAcrossHosts : public cluster {
 protected:
  void add_three_hosts(bool second_factor) {
    add_host("bastion", {.second_factor = second_factor});
    add_host("inner", {.behind = "bastion"});
    add_host("walled", {.firewalled = true});
    add_host("plain");
    write("hosts.txt", "inner cores=1 lease=3s\nwalled cores=1 lease=3s\nplain cores=1 lease=3s\n");
  }

  // The graph waits behind a job on each host, until open_gates().
  void submit_mosaic() {
    for (const auto* host : hosts) {
      close_gate_on(host);
      await_state(ok(fmt::format(
                      "faust submit --no-rerun --on {} --shell -- 'flock -s ~/gate true'", host)),
                  "running");
    }
    ok(R"(mosaic-step sample photo.png; mosaic-submit mosaic photo.png result.png hosts.txt
          faust edit cut filter.0-2 --on inner; faust edit filter.3-5 --on walled; faust edit filter.6-8 compose --on plain)");
  }

  void open_gates() {
    for (const auto* host : hosts) open_gate_on(host);
  }

  void expect_result_tomorrow() {
    EXPECT_EQ(ok("mkdir tomorrow; cd tomorrow; mosaic-collect mosaic; ls"),
              "cut: done\nfilter: done\ncompose: done\nresult.png");
    EXPECT_THAT(ok("mosaic-step compare photo.png tomorrow/result.png"), HasSubstr("identical"));
    EXPECT_EQ(shown("filter.0", "host") + shown("filter.4", "host") + shown("filter.8", "host"),
              "innerwalledplain");
    ok("faust doctor");
  }

  static constexpr std::array hosts{"inner", "walled", "plain"};
};

// First day 8
TEST_F(LongAcrossHosts, TheGraphFinishesWithNoApplicationThoughALinkIsCutAndRestored) {
  add_three_hosts(false);
  ok("faust up --cores 0 --hosts hosts.txt");
  submit_mosaic();
  cut("walled");
  open_gates();
  await_listed("walled", "lost");
  await_state("filter.0-2,6-8", "done");
  EXPECT_EQ(shown("compose"), "pending");
  restore("walled");
  await_state("compose", "done");
  ok("faust down");
  expect_result_tomorrow();
}

TEST_F(LongAcrossHosts, WithTheStoreOnAnotherHostTheSubmitterMayBeCutOffAltogether) {
  add_three_hosts(false);
  add_host("hub");
  EXPECT_THAT(ok("faust up --cores 0 --on hub --hosts hosts.txt --keeper-key"),
              HasSubstr("the store on ssh://hub is up"));
  submit_mosaic();
  ok("faust submit --on plain --after compose --shell -- 'echo yes >~/finished'");
  cut(here);
  ok_on("inner", "kill -9 $(cat .local/state/faust/agents/*/lock)");
  open_gates();
  EXPECT_EQ(await_file(home_of("plain") / "finished"), "yes");
  allow_only_ssh_to("hub");
  expect_result_tomorrow();
  EXPECT_FALSE(std::filesystem::exists(folder() / "home/store"));

  const auto as_keeper = [&](const std::string& words) {
    return sh_on("hub",
                 "ssh -o BatchMode=yes -o StrictHostKeyChecking=no -i "
                 ".local/state/faust/agents/*/keeper/keys/plain " +
                     words + " </dev/null");
  };
  EXPECT_THAT(as_keeper("ada@plain id").out,
              AllOf(HasSubstr("faust-gate"), Not(HasSubstr("uid="))));
  EXPECT_THAT(as_keeper("-W localhost:22 ada@plain").err, HasSubstr("prohibited"));
  restore(here);
  ok("faust host rm inner");
  for (const auto* host : {"inner", "bastion"})
    EXPECT_EQ(ok_on(host, "grep -c . .ssh/authorized_keys"), "1");
  ok("faust down");
  for (const auto* host : {"hub", "walled", "plain"})
    eventually("nothing of FAUST on a host",
               [&] { return processes_on(host, "faust") + processes_on(host, "postgres") == 0; });
}

// First day 5
TEST_F(LongAcrossHosts, ASecondFactorOnTheBastionIsGivenOnceAndTheLaptopIsClosed) {
  add_host("bastion", {.second_factor = true});
  add_host("login", {.behind = "bastion"});
  answer_prompts();
  write("hosts.txt", "login cores=1\n");
  close_gate_on("login");
  ok(R"(faust run -- true; faust up --cores 0 --on login --hosts hosts.txt; echo 21 >number
        faust submit -J double --in number --out twice --shell -- 'flock -s ~/gate expr $(cat number) \* 2 >twice'
        faust submit --after double --shell -- 'cp twice ~/finished')");
  cut(here);
  open_gate_on("login");
  EXPECT_EQ(await_file(home_of("login") / "finished"), "42");
  restore(here);
  EXPECT_EQ(ok("faust fetch double; cat twice"), "twice\n42");
  EXPECT_EQ(prompts().size(), 1);
}

TEST_F(LongAcrossHosts, AnyCommandLogsInAgainWhenTheWayToTheStoreIsSilentOrGone) {
  add_host("bastion", {.second_factor = true});
  add_host("login", {.behind = "bastion", .second_factor = true});
  answer_prompts();
  ok("faust up --cores 0 --on login; faust submit -J mine --hold -- true");
  silence_connections_to("bastion");
  EXPECT_EQ(ok("{ faust ls & faust ls; wait; } | grep -c mine"), "2");
  EXPECT_EQ(prompts().size(), 4);

  const auto logins = deploy::control_folder(store::location::from_environment());
  ssh::log_out(logins);
  EXPECT_THAT(ok("env -u SSH_ASKPASS script -qc \"bash -mc 'faust ls & wait'\" /dev/null"),
              HasSubstr("needs login"));
  const auto unasked = sh("env -u SSH_ASKPASS setsid -w faust ls");
  EXPECT_EQ(unasked.code, 4);
  EXPECT_THAT(unasked.err, HasSubstr("needs login"));
  answer_prompts("wrong");
  EXPECT_THAT(sh("faust ls").err, HasSubstr("the login was not accepted"));
  answer_prompts();
  EXPECT_EQ(sh("faust wait --timeout 1ms mine").code, 3);
  EXPECT_THAT(ok("faust show mine"), HasSubstr("held"));
  EXPECT_EQ(prompts().size(), 7);

  ssh::log_out(logins);
  EXPECT_THAT(ok("faust down"), HasSubstr("and the store"));
  EXPECT_EQ(prompts().size(), 9);
}

TEST_F(LongAcrossHosts, TheStoresHostHasOneFolderWhichUpChooses) {
  add_host("hub");
  ok("faust up --cores 0 --on ada@hub; faust host add hub --cores 1; faust run -J first -- true");
  const auto refused = sh("faust host add hub --folder '~/scratch'");
  EXPECT_EQ(refused.code, 2);
  EXPECT_THAT(refused.err, HasSubstr("faust up --on hub --folder PATH"));
  EXPECT_EQ(sh("faust up --on hub --folder scratch").code, 2);
  EXPECT_THAT(sh("faust up --on hub --folder '~/scratch'").err, HasSubstr("--folder ''` returns"));
  EXPECT_EQ(ok("faust host add hub --cores 1 >&2; faust submit -- true; faust wait -q 1"), "1");
  ok_on("hub", "test -d scratch/agents");
  ok("faust down; faust up --on hub --folder ''");
  EXPECT_EQ(shown("first"), "done");
}

TEST_F(LongAcrossHosts, WithoutConsentNoKeyIsAddedAndThisMachineHoldsTheTunnel) {
  add_host("hub");
  add_host("a");
  write("hosts.txt", "a\n");
  const auto up = sh("faust up --cores 0 --on hub --hosts hosts.txt");
  EXPECT_EQ(up.code, 0);
  EXPECT_THAT(up.err, AllOf(HasSubstr("only while this machine is on"), HasSubstr("--keeper-key")));
  EXPECT_EQ(ok("faust run -- hostname") + ok_on("a", "grep -c . .ssh/authorized_keys"), "a1");
  EXPECT_EQ(sh("faust up --keeper-key").err, "");
  EXPECT_EQ(ok("faust run -- hostname") + ok_on("a", "grep -c . .ssh/authorized_keys"), "a2");

  kill_host("hub");
  boot_host("hub");
  EXPECT_EQ(ok("faust logs 1; faust run -- hostname"), "a\na");

  const std::string second = "FAUST_HOME=$FAUST_HOME-2 ";
  ok(second + "faust up --on hub --cores 0; faust down");
  eventually("the hub to be left alone",
             [&] { return processes_on("hub", "postgres") + processes_on("hub", "--gate") == 0; });
  EXPECT_EQ(ok(second + "faust logs 1"), "a");
  ok(second + "faust down");
}

}  // namespace
}  // namespace faust::test
