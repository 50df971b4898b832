#include <fmt/core.h>

#include <csignal>
#include <faust/faust.hpp>

#include "advert/companion.hpp"
#include "framework/formats/text.hpp"
#include "tests/support/cluster.hpp"
#include "tests/support/local_hosts.hpp"

namespace faust::test {
namespace {

using LongDeployment = cluster;

constexpr const char* an_agent = "--announce --folder";

pid_t keeper_pid() {
  return store::companion(store::location::from_environment().keeper_folder()).pid().value_or(0);
}

// H1
TEST_F(LongDeployment, WorksThroughTcshBannersAndASpacedHomeAndCopiesOnce) {
  add_host("odd", {.shell = "/usr/bin/tcsh", .banner = true, .spaced_home = true, .port = 2222});
  write("hosts.txt", "odd cores=1\r\n");
  EXPECT_THAT(ok("faust up --cores 0 --hosts hosts.txt"),
              AllOf(HasSubstr("odd is up: 1 core"), HasSubstr("copied")));
  EXPECT_EQ(ok("MINE=secret faust run --env GIVEN=yes --shell -- 'echo $FAUST_HOST $(hostname) "
               "$USER $GIVEN$MINE$LD_LIBRARY_PATH$FAUST_HOME'"),
            "odd odd ada yes");
  EXPECT_EQ(ok("faust host ls --json | grep -o '\"name\":\"[a-z]*\",\"state\":\"[a-z]*\"'"),
            R"("name":"odd","state":"up")");
  ok("faust down");
  EXPECT_THAT(ok("faust up"), AllOf(HasSubstr("odd is up"), Not(HasSubstr("copied"))));
}

// H2
TEST_F(LongDeployment, ASecondFactorIsAskedOnceAndShowsWhenItIsNeededAgain) {
  add_host("guarded", {.second_factor = true});
  const auto unasked = sh("faust host add guarded");
  EXPECT_EQ(unasked.code, 1);
  EXPECT_EQ(listed("guarded"), "needs login");
  answer_prompts();
  ok("faust host add guarded; faust up; faust run --on guarded -- true");
  EXPECT_EQ(prompts().size(), 1);

  kill_host("guarded");
  boot_host("guarded");
  await_listed("guarded", "needs login");
  EXPECT_EQ(prompts().size(), 1);
  ok("faust up; faust run --on guarded -- true");
  EXPECT_EQ(prompts().size(), 2);
}

TEST_F(LongDeployment, UpReplacesAKeptLoginThatHasGoneSilent) {
  add_host("guarded", {.second_factor = true});
  answer_prompts();
  ok("faust host add guarded");
  silence_connections_to("guarded");
  ok("faust up; faust run --on guarded -- true");
  EXPECT_EQ(prompts().size(), 2);
}

TEST_F(LongDeployment, TasksHaveTheLoginsFunctionsAndGpusThatAreNamed) {
  add_host("a");
  ok_on("a", R"(printf '%s\n' "greet() { echo \"it's\"" 'echo "$1"; }; export -f greet' >.bashrc)");
  EXPECT_THAT(sh("faust host add a --gpus 3").err, HasSubstr("`--gpus 0,1,2`"));
  ok("faust host add a --gpus 0,1,2");
  EXPECT_EQ(ok("faust run --on a --gpus 3 -- bash -c 'greet $CUDA_VISIBLE_DEVICES'"),
            "it's\n0,1,2");
}

TEST_F(LongDeployment, WhatAStartUpFilePrintsGetsIntoNoProbeAndNoTask) {
  add_host("a", {.banner = true});
  write("a.xml", R"(<host name="a" url="ssh://a"><directory name="d" path="~">
                      <probe measures="quota_used">echo 5</probe></directory></host>)");
  const auto checked = sh("faust host check a.xml");
  EXPECT_EQ(checked.code, 0);
  EXPECT_THAT(checked.out + checked.err, Not(HasSubstr("Welcome")));
  EXPECT_EQ(ok("faust host add a.xml >&2; faust run --on a --shell -- 'echo alone'"), "alone");
}

// H3
TEST_F(LongDeployment, ManyAtOnceMakeOneAgentAndDownLeavesNone) {
  add_host("a");
  write("hosts.txt", "a\n");
  ok("faust up --hosts hosts.txt & one=$!; faust host add a & two=$!; faust up --hosts hosts.txt; "
     "wait $one; wait $two");
  const job::service program("app", "hosts.txt");
  EXPECT_EQ(processes_on("a", an_agent), 1);
  EXPECT_EQ(sql("select count(*) from faust.agent where host = 'a'"), "1");
  ok("faust down");
  eventually("nothing of FAUST on the host", [&] { return processes_on("a", "faust") == 0; });
  EXPECT_EQ(ok("faust down"), "nothing was running");
}

using LongLocalGate = local_hosts;

TEST_F(LongLocalGate, OneThatIsStoppedIsNotLeftBehind) {
  bring_up(R"(<host name="a" cores="1"/>)");
  const pid_t gate = std::stoi(ok(R"sh(for p in $(pgrep -f -- '--local-gat[e]$'); do
      if grep -sqzxF "FAUST_HOME=$FAUST_HOME" /proc/$p/environ; then echo $p; fi
    done)sh"));
  ::kill(gate, SIGSTOP);
  await_gone({gate});
  ok("faust run --on a -- true");
}

TEST_F(LongLocalGate, AGangIsNotCalledTooLargeForHostsThatAreAway) {
  bring_up(R"(<host name="a" cores="1"/><host name="b" cores="1"/>)");
  ok("faust host drain b");
  EXPECT_EQ(sh("faust submit --gang 2 -- true").err, "");
  ok("faust host drain --undo b; faust wait -q 1");
  EXPECT_THAT(sh("faust submit --gang 3 -- true").err, HasSubstr("fits no hosts"));
}

TEST_F(LongDeployment, DownStopsAgentsThatOutlivedTheirKeeper) {
  add_host("a");
  ok("faust host add a");
  const auto local = {agent_pid(), keeper_pid(), server_pid()};
  for (const pid_t pid : local) ::kill(pid, SIGKILL);
  await_gone(local);
  EXPECT_EQ(processes_on("a", an_agent), 1);
  ok("faust down");
  EXPECT_EQ(processes_on("a", an_agent), 0);
}

TEST_F(LongDeployment, ACommandDuringDownWaitsForItAndADownThatMissedAHostCanBeRepeated) {
  add_host("a");
  ok(R"(faust host add a; faust submit --on $(hostname) --shell -- 'trap "echo >stopping; flock -s gate true; exit" TERM; echo >ready; sleep 999 & wait')");
  close_gate();
  await_file("ready");
  const pid_t down = start("exec faust down >/dev/null");
  await_file("stopping");
  const pid_t reader = start("exec faust ls >/dev/null");
  eventually("ls to wait", [&] {
    return read("/proc/locks").find(fmt::format("WRITE {} ", reader)) != std::string::npos;
  });
  open_gate();
  EXPECT_EQ(finish(down) + finish(reader), 0);
  EXPECT_EQ(processes_on("a", an_agent), 0);

  ok("faust cancel 1; faust up");
  ok_on("a", "mv .ssh/authorized_keys keys; kill $(pgrep -f -- '--gat[e]$')");
  EXPECT_THAT(sh("faust down").err, HasSubstr("the agent on a may still be running"));
  ok_on("a", "mv keys .ssh/authorized_keys");
  EXPECT_EQ(sh("faust down").err, "");
  EXPECT_EQ(processes_on("a", an_agent), 0);
}

TEST_F(LongDeployment, AHostThatMovesOrIsRemovedOutOfReachLeavesNoAgent) {
  add_host("a");
  ok("faust host add a; faust host add a --folder /tmp/other");
  EXPECT_EQ(processes_on("a", an_agent), 1);
  EXPECT_THAT(ok("faust run --on a -- pwd"), HasSubstr("/tmp/other"));

  ok_on("a",
        "nft add table ip t; nft 'add chain ip t c { type filter hook input priority 0; tcp dport "
        "22 reject with tcp reset; }'",
        "root");
  EXPECT_THAT(sh("faust host rm a").err, HasSubstr("once it can be reached"));
  ok_on("a", "nft delete table ip t", "root");
  eventually("the host to be forgotten",
             [&] { return sql("select count(*) from faust.deployment") == "0"; });
  EXPECT_EQ(processes_on("a", an_agent), 0);
}

TEST_F(LongDeployment, WhenTheStoresOwnLinkIsCutNoTaskIsTakenAway) {
  write("hosts.txt", "a lease=2s\nb lease=2s\n");
  for (const auto* host : {"a", "b"}) add_host(host);
  close_gate_on("a");
  ok("faust up --hosts hosts.txt; faust submit --on a --no-rerun --shell -- 'flock -s ~/gate "
     "true'");
  await_state("1", "running");
  cut(here);
  eventually("two leases to pass", [&] {
    return sql("select now() > heard_at + 2 * lease from faust.agent where host = 'a'") == "t";
  });
  EXPECT_EQ(shown("1"), "running");
  restore(here);
  open_gate_on("a");
  ok("faust wait -q 1");
}

// H4
TEST_F(LongDeployment, AnAgentThatCannotStartSaysWhy) {
  add_host("noexec", {.noexec_home = true});
  add_host("arm");
  add_host("misfit");
  add_host("good");
  ok_on(
      "arm",
      R"(mkdir bin; printf '#!/bin/sh\n/bin/uname "$@" | sed s/$(/bin/uname -m)/riscv64/\n' >bin/uname
                  chmod +x bin/uname; echo 'PATH=$HOME/bin:$PATH' >.bashrc)");
  write("hosts.xml",
        R"(<hosts><host name="noexec" url="ssh://noexec"/><host name="arm" url="ssh://arm"/>
    <host name="misfit" url="ssh://misfit"><directory name="scratch" path="/no/such/scratch"/></host>
    <host name="closed" url="ssh://good:9"/><host name="good" url="ssh://good"/></hosts>)");
  const auto up = sh("faust up --hosts hosts.xml");
  EXPECT_EQ(up.code, 1);
  EXPECT_THAT(up.out, HasSubstr("good is up"));
  EXPECT_THAT(up.err,
              AllOf(HasSubstr("`folder`"), HasSubstr("riscv64"), HasSubstr("/no/such/scratch")));
  EXPECT_EQ(listed("closed"), "unreachable");
  EXPECT_EQ(listed("misfit"), "failed");
  EXPECT_THAT(ok("faust advert get /resources/misfit/monitor problem"),
              HasSubstr("/no/such/scratch"));
  EXPECT_THAT(refusal_of<error>([] { const job::service s("app", "hosts.xml"); }),
              HasSubstr("riscv64"));
  EXPECT_THAT(ok("faust host add noexec --folder /tmp/ada-faust"), HasSubstr("noexec is up"));
}

// H5
TEST_F(LongDeployment, AnUnknownOrChangedHostKeyIsRefusedWithTheWayOut) {
  add_host("new", {.unknown_key = true});
  const auto fingerprint = fingerprint_of("new");
  const auto refused = sh("faust host add new");
  EXPECT_EQ(refused.code, 1);
  EXPECT_THAT(refused.err, HasSubstr("--accept-key " + fingerprint));
  EXPECT_EQ(sh("faust host add new --accept-key SHA256:another").code, 1);
  EXPECT_EQ(ok_on("new", "ls -A | grep -c local || true"), "0");
  ok("faust host add new --accept-key " + fingerprint + "; faust down");

  change_key("new");
  const auto changed = sh("faust up --accept-key " + fingerprint_of("new"));
  EXPECT_EQ(changed.code, 1);
  EXPECT_THAT(changed.err, AllOf(HasSubstr(fingerprint_of("new")), HasSubstr("ssh-keygen -R")));
}

TEST_F(LongDeployment, ADeadAgentKeeperOrHostIsBroughtBack) {
  add_host("a");
  close_gate_on("a");
  ok("faust up --cores 0; faust host add a; faust submit --shell -- 'flock -s ~/gate echo "
     "$FAUST_ATTEMPT'");
  await_state("1", "running");
  const pid_t keeper = keeper_pid();
  ::kill(keeper, SIGKILL);
  eventually("another keeper", [&] { return keeper_pid() != 0 && keeper_pid() != keeper; });
  open_gate_on("a");
  EXPECT_EQ(ok("faust wait -q 1; faust logs 1"), "1");

  ok_on("a", "kill -9 " + ok("faust advert get /resources/a/description pid"));
  ok("faust run -- true");
  kill_host("a");
  boot_host("a");
  ok("faust run -- true");
  EXPECT_EQ(sql("select count(*) from faust.agent where host = 'a'"), "3");
}

TEST_F(LongDeployment, AnotherUserFindsNoSecretAndNoWayIntoTheStore) {
  add_host("a", {.with_postgres = true});
  ok_on("a", "chmod 755 .; mkdir -p .local/state; chmod 755 .local .local/state");
  ok("faust up --cores 0; faust host add a; TOKEN=hush-hush faust run --env KEY=hush-too -- true");
  // The tunnel's, and the one for tasks.
  const auto sockets = ok_on("a", "find ~ -name .s.PGSQL.5432");
  EXPECT_EQ(formats::split(sockets, '\n').size(), 2);
  for (const auto socket : formats::split(sockets, '\n')) {
    const auto query = fmt::format("psql -Atc 'select 1' -h '{}' -U faust postgres",
                                   socket.substr(0, socket.rfind('/')));
    EXPECT_EQ(ok_on("a", query), "1");
    EXPECT_THAT(sh_on("a", query, "bob").err, HasSubstr("Permission denied"));
  }
  EXPECT_EQ(ok_on("a", "find ~ada/.local/state -mindepth 2 -readable 2>/dev/null || true", "bob"),
            "");
  const auto key = sql("select peer_key from faust.identity");
  EXPECT_THAT(ok_on("a", "ps -eww -o args=; find ~ada -name '*.log' -exec cat {} +", "root") +
                  ok("cat \"$FAUST_HOME\"/agents/*/{,keeper/}*.log"),
              AllOf(Not(HasSubstr("hush")), Not(HasSubstr(key))));
}

TEST_F(LongDeployment, AHostThatReachesAnExternalStoreNeedsNoKeeper) {
  add_host("db", {.with_postgres = true});
  add_host("open");
  add_host("walled", {.firewalled = true});
  ok_on("db", R"(PATH=$(echo /usr/lib/postgresql/*/bin):$PATH
                 initdb -N -A scram-sha-256 --pwfile <(echo hush-hush) data >/dev/null
                 echo 'host all all all scram-sha-256' >>data/pg_hba.conf
                 setsid pg_ctl -D data -l log -o "-h '*' -k /tmp" start </dev/null >/dev/null 2>&1)");
  const auto store =
      fmt::format("export FAUST_STORE=postgresql://ada:hush-hush@{}/postgres; ", address_of("db"));
  EXPECT_EQ(ok(store + R"sh(faust up --cores 0 >/dev/null; faust host add open walled >/dev/null
                            psql "$FAUST_STORE" -Atc 'select host, route from faust.deployment order by 1')sh"),
            "open|direct\nwalled|tunnel");
  EXPECT_THAT(
      ok(store +
         "faust run --on walled -- env; faust run --on open --shell -- 'env; ps -eww -o args='"),
      Not(HasSubstr("hush")));
  EXPECT_EQ(ok_on("walled", "grep -rl hush-hush .local/state/faust/agents || true"), "");

  close_gate_on("open");
  ok(store +
     "faust submit -J first --on open --shell -- 'flock -s ~/gate true'; faust submit --on open "
     "--after first --shell -- 'echo yes >~/done'");
  cut(here);
  open_gate_on("open");
  EXPECT_EQ(await_file(home_of("open") / "done"), "yes");
  restore(here);
  ok(store + "faust wait -q last; faust down");
  EXPECT_EQ(processes_on("open", an_agent), 0);
}

TEST_F(LongDeployment, ProbeWritesAFileThatCheckAndUpTake) {
  add_host("a");
  ok("faust host probe a >hosts.xml");
  EXPECT_THAT(read("hosts.xml"),
              AllOf(HasSubstr("url=\"ssh://a\""), HasSubstr("cores=\"" + ok("nproc") + "\""),
                    HasSubstr("speed=")));
  EXPECT_THAT(ok("faust host check hosts.xml"), HasSubstr("a: ok"));
  EXPECT_THAT(ok("faust up --hosts hosts.xml"), HasSubstr("a is up"));

  write("wrong.xml", "<hosts>\n<host name='a' url='ssh://a'><directory name='d' path='" +
                         folder().string() + "'/></host></hosts>");
  const auto wrong = sh("faust host check wrong.xml");
  EXPECT_EQ(wrong.code, 1);
  EXPECT_THAT(wrong.out, AllOf(HasSubstr("wrong.xml:2: a: "), HasSubstr(folder().string())));
  EXPECT_EQ(sh("faust up --hosts wrong.xml").code, 1);
  ok("faust run --on a -- true");
}

TEST_F(LongDeployment, LinksAndSharedFoldersAreFound) {
  const auto shared = folder().string() + "-bed/nfs";
  add_host("a", {.shared = {shared}});
  add_host("b", {.firewalled = true, .shared = {shared}});
  write("hosts.xml",
        fmt::format(R"(<hosts><host name="a" url="ssh://a"><directory name="nfs" path="{0}"/></host>
                                    <host name="b" url="ssh://b"><directory name="nfs" path="{0}"/></host>
                                    <link from="a" to="b" bandwidth="5MB/s"/></hosts>)",
                    shared));
  ok("faust up --hosts hosts.xml");
  const resmon monitor;
  std::map<std::string, link_state> from_a;
  eventually("probes from a", [&] {
    for (const auto& link : monitor.links()) {
      if (link.from == "a") from_a[link.origin + (link.to == "b" ? " b" : " here")] = link;
    }
    return from_a.size() == 3;
  });
  EXPECT_EQ(from_a["declared b"].bandwidth, 5e6);
  EXPECT_EQ(from_a["probe b"].route, "store");
  EXPECT_EQ(from_a["probe here"].route, "direct");
  EXPECT_GT(from_a["probe here"].bandwidth, 0);
  EXPECT_GT(from_a["probe here"].latency, 0);
  for (const auto& directory : monitor.get("a").directories)
    EXPECT_EQ(directory.shared_with,
              directory.name == "nfs" ? std::vector<std::string>{"b"} : std::vector<std::string>{})
        << directory.name;
}

}  // namespace
}  // namespace faust::test
