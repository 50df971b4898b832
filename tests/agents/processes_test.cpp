// What goes wrong with processes.
#include <fmt/core.h>

#include <csignal>

#include "advert/process.hpp"
#include "tests/support/workbench.hpp"

namespace faust::test {
namespace {

// Five processes: itself, a child, one in its own session, an orphan with no environment, and one
// that ignores SIGTERM.
constexpr const char* unruly_script = R"(#!/bin/sh
[ "$FAUST_ATTEMPT" = 1 ] || exit 0
echo started
sleep 999 & echo $! >>pids
setsid sh -c 'echo $$ >>pids; exec sleep 999' &
(env -i setsid sh -c 'echo $$ >>pids; exec sleep 999' &)
sh -c 'trap "" TERM; echo $$ >>pids; exec sleep 999' &
echo $$ >>pids
wait
)";

class Processes : public workbench {
 protected:
  std::vector<pid_t> start_unruly(const std::string& options = "") {
    write("unruly", unruly_script);
    ok("chmod +x unruly; faust up --grace 300ms; faust submit " + options + " -- ./unruly");
    return await_pids("pids", 5);
  }

  static void expect_gone(const std::vector<pid_t>& pids) {
    for (const pid_t pid : pids) EXPECT_FALSE(store::is_alive(pid)) << pid;
  }

  std::string failure_of(const std::string& arguments) {
    EXPECT_EQ(sh("faust run " + arguments).code, 1) << arguments;
    return shown("last", "cause") + ": " + shown("last", "reason");
  }
};

TEST_F(Processes, P1_CancelEndsTheWholeTree) {
  const auto pids = start_unruly();
  ok("faust cancel 1");
  EXPECT_EQ(shown("1"), "canceled");
  EXPECT_EQ(sh("faust wait 1").code, 1);
  expect_gone(pids);
  EXPECT_EQ(ok("faust logs 1"), "started");
}

TEST_F(Processes, P1_ATimeLimitEndsTheWholeTree) {
  const auto pids = start_unruly("-t 2s");
  EXPECT_EQ(sh("faust wait 1").code, 1);
  expect_gone(pids);
  EXPECT_EQ(shown("1", "cause"), "time_limit");
}

TEST_F(Processes, P2_JobsDieWithTheirAgentAndRerunUsingNoRetry) {
  const auto pids = start_unruly();
  await_state("1", "running");
  ::kill(agent_pid(), SIGKILL);
  await_gone(pids);
  ok("faust wait 1");
  EXPECT_EQ(shown("1", "attempts"), "2");
  EXPECT_EQ(shown("1", "history/0/cause"), "lost");
}

TEST_F(Processes, P2_TheNextAgentSweepsUpIfTheShepherdsWereKilledToo) {
  ok("faust submit -- sh -c '[ $FAUST_ATTEMPT = 2 ] || { setsid sleep 999 & echo $! $PPID $(ps -o "
     "ppid= -p $PPID) >pids; wait; }'");
  const auto pids = await_pids("pids", 3);
  ok(fmt::format("kill -STOP {0} {1} {2}; kill -KILL {0} {1} {2}", pids[1], pids[2], agent_pid()));
  ok("faust wait 1");
  await_gone(pids);
}

TEST_F(Processes, AShutdownThatReachesATaskBeforeItsShepherdIsNoFaultOfTheTask) {
  // A process that is left has only a moment to send the second signal, so not each need manage.
  write("task", R"sh([ $FAUST_ATTEMPT = 1 ] || { echo $FAUST_INDEX >>again; exit; }
    { while kill -0 $$; do :; done; kill $PPID; echo $FAUST_INDEX >>signalled; while :; do :; done; } &
    kill $$)sh");
  ok("faust up --cores 1; faust run --array 1-10 -- sh task || true");
  EXPECT_NE(read("signalled"), "");
  EXPECT_EQ(ok("touch again; grep -vxFf again signalled || true"), "");
}

TEST_F(Processes, AStoppedShepherdIsContinued) {
  ok("faust submit -- sh -c 'kill -STOP $PPID'; faust wait --timeout 30s 1");
  EXPECT_EQ(shown("1", "attempts"), "1");
}

TEST_F(Processes, AStoppedNurseryHoldsUpNoTaskAndEndsWithItsAgent) {
  ok("faust up --cores 2");
  const pid_t nursery = std::stoi(ok("faust run -- sh -c 'ps -o ppid= -p $PPID'"));
  ::kill(nursery, SIGSTOP);
  ok("faust submit --array 1-2 -- sh -c 'touch at$FAUST_INDEX; until [ -e at1 ] && [ -e at2 ]; do "
     "sleep 0.01; done'; faust wait --timeout 30s last");
  ::kill(nursery, SIGSTOP);
  ::kill(agent_pid(), SIGKILL);
  await_gone({nursery});
}

TEST_F(Processes, P2_NoRerunFailsALostTask) {
  start_unruly("--no-rerun --retries 3");
  ::kill(agent_pid(), SIGKILL);
  EXPECT_EQ(sh("faust wait 1").code, 1);
  EXPECT_EQ(shown("1", "cause"), "lost");
  EXPECT_EQ(shown("1", "attempts"), "1");
}

TEST_F(Processes, ATaskThatKillsItsAgentIsFoundOutAndItsNeighbourSpared) {
  ok("faust up --cores 0");
  close_gate();
  ok("faust submit -J guilty -- sh -c 'kill -KILL $(cat \"$FAUST_AGENT_FOLDER\"/lock); sleep 999'");
  ok("faust submit -J innocent -- flock -s gate true");
  sh("faust up --cores 2");
  EXPECT_EQ(sh("faust wait guilty").code, 1);
  EXPECT_EQ(shown("guilty", "cause"), "killed_agent");
  open_gate();
  ok("faust wait innocent");
}

TEST_F(Processes, P3_AJobIsDoneThoughAChildHoldsItsOutputOpen) {
  EXPECT_EQ(ok("faust run --shell -- 'sleep 999 & echo $! >pids; echo ok'"), "ok");
  expect_gone(await_pids("pids", 1));
}

TEST_F(Processes, P4_OutputArgumentsAndNamesAreBytes) {
  ok(R"(mkdir $'d\xff\n{}' && cd $'d\xff\n{}' && printf '#!/bin/sh\nprintf "%%s|" "$@" "$V"; printf "\\000\\377"; printf "\\376\\000" >&2' >$'p\xfe' && chmod +x $'p\xfe'
        V=$'\xfd' faust run -- $'./p\xfe' $'\xff\x01' '' '"q"' '[a,b]' {}
        faust run -o $'o\xfc{}' -- printf ::: $'\xfb'; cat $'o\xfc\xfb' >../copied)");
  EXPECT_EQ(sh("faust logs 1").out,
            std::string("\xff\x01||\"q\"|[a,b]|{}|\xfd|") + std::string("\0\xff", 2));
  EXPECT_EQ(sh("faust logs --stderr 1").out, std::string("\xfe\0", 2));
  EXPECT_EQ(read("copied"), "\xfb");
  EXPECT_EQ(shown("1"), "done");
}

using LongProcesses = Processes;

TEST_F(LongProcesses, P5_FiveGigabytesOfOutputTakeNoMemoryAndAreAllKept) {
  ok("faust wait $(faust submit -- sh -c 'echo $PPID >pids; echo first; head -c 5000000000 "
     "/dev/zero; echo last')");
  for (const pid_t pid : {agent_pid(), await_pids("pids", 1)[0]}) {
    EXPECT_LT(std::stol(ok(fmt::format("awk '/VmHWM/ {{print $2}}' /proc/{}/status", pid))),
              40'000);
  }
  EXPECT_LT(std::stol(sql("select pg_database_size(current_database())")), 20'000'000);
  ok("faust logs 1 | cmp - <(echo first; head -c 5000000000 /dev/zero; echo last)");
  ok("faust purge 1");
  eventually("the file to go",
             [&] { return ok("find \"$FAUST_HOME\"/agents/*/output -type f").empty(); });
}

TEST_F(Processes, P5_LongOutputComesThroughTheStoreFromAnotherMachine) {
  ok("faust wait $(faust submit -- seq 1000000)");
  sql("update faust.host set machine = 'elsewhere'");
  ok("faust logs 1 | cmp - <(seq 1000000)");
  EXPECT_EQ(sql("select count(*) from faust.parcel"), "0");
  ok("faust down");
  const auto partial = sh("faust logs 1");
  EXPECT_EQ(partial.code, 1);
  EXPECT_THAT(partial.err, AllOf(HasSubstr("bytes 0 to 6823360 of 6888896 are missing"),
                                 HasSubstr("does not answer")));
  EXPECT_TRUE(partial.out.ends_with("999999\n1000000\n"));
}

TEST_F(Processes, P6_JobsGetDistinctTokensFromCudaVisibleDevices) {
  for (const auto& [first, second] : {std::pair{"2", "5"}, {"GPU-1a2b", "GPU-3c4d"}}) {
    close_gate();
    ok(fmt::format("rm -f seen; CUDA_VISIBLE_DEVICES={},{} faust up --cores 4", first, second));
    ok("faust submit --gpus 1 --array 1-3 -- sh -c 'echo $CUDA_VISIBLE_DEVICES >>seen; flock -s "
       "gate true'");
    eventually("two to start", [&] { return sh("wc -l <seen").out == "2\n"; });
    EXPECT_EQ(ok("sort seen"), fmt::format("{}\n{}", first, second));
    EXPECT_EQ(shown("last", "counts"), R"({"pending":1,"running":2})");
    EXPECT_EQ(ok("CUDA_VISIBLE_DEVICES=0 faust run -- sh -c 'echo \"<$CUDA_VISIBLE_DEVICES>\"'"),
              "<>");
    open_gate();
    ok("faust wait");
  }
}

TEST_F(Processes, P7_EachWayOfFailingHasItsOwnCause) {
  write("plain", "#!/bin/sh\n");
  write("windows", "#!/bin/sh\r\necho hi\r\n");
  write("windows-env", "#!/usr/bin/env sh\r\necho hi\r\n");
  write("foreign", "#!/no/such/python\n");
  write("no-first-line", "echo fine\n");
  ok("chmod +x windows* foreign no-first-line");
  const pid_t agent = (ok("faust up"), agent_pid());
  for (const std::string setup : {"", "--setup true "}) {
    EXPECT_THAT(failure_of(setup + "-- no-such-program"),
                HasSubstr("program_not_found: the program \"no-such-program\" is not found"));
    EXPECT_THAT(failure_of(setup + "-- ./plain"),
                AllOf(HasSubstr("not_executable: "), HasSubstr("chmod +x")));
    EXPECT_THAT(failure_of(setup + "-- ./windows"),
                AllOf(HasSubstr("bad_interpreter: "), HasSubstr("CRLF")));
    EXPECT_THAT(failure_of(setup + "-- ./windows-env"), HasSubstr("CRLF"));
    EXPECT_THAT(failure_of(setup + "-- ./foreign"), HasSubstr("/no/such/python"));
    EXPECT_EQ(failure_of(setup + "-- sh -c 'exit 127'"), "exit_code: exit code 127");
  }
  EXPECT_THAT(failure_of("--cwd nowhere -- true"),
              AllOf(HasSubstr("folder_not_found: "), HasSubstr("nowhere")));
  EXPECT_EQ(failure_of("-- sh -c 'kill -SEGV $$'"), "signal: killed by signal 11 (SIGSEGV)");
  EXPECT_THAT(failure_of("--mem 40MB -- tail /dev/zero"), HasSubstr("out_of_memory: "));
  EXPECT_THAT(failure_of("--setup 'exit 9' -- true"), HasSubstr("setup_failed: "));
  EXPECT_THAT(failure_of("-o plain/log -- true"), HasSubstr("output_failed: "));
  EXPECT_EQ(ok("faust run -- ./no-first-line"), "fine");
  EXPECT_EQ(agent_pid(), agent);
}

TEST_F(Processes, P8_ACellOrLineIsOneArgumentUnchanged) {
  const std::string lines =
      "it's \"quoted\"\n two  spaces \n$(touch ran)\na; touch ran\n-rf\n`touch ran`\n*\n{}\n";
  write("lines", lines);
  write("table.csv",
        "n,cell\n1,\"it's \"\"quoted\"\"\"\n2, two  spaces \n3,$(touch ran)\n4,a; touch "
        "ran\n5,-rf\n6,`touch ran`\n7,*\n8,{}\n");
  for (const std::string command :
       {"--each-line lines -- printf '%s\\n' {}", "--csv table.csv -- printf '%s\\n' {cell}",
        "--each-line lines --shell -- 'printf \"%s\\n\" {}'",
        "--csv table.csv --shell -- \"printf '%s\\n' '{cell}'\"",
        "--each-line lines -- bash -ec 'printf \"%s\\n\" \"{}\"'",
        "--each-line lines --setup true -- printf '%s\\n'"}) {
    EXPECT_EQ(ok("faust run " + command) + "\n", lines) << command;
  }
  EXPECT_FALSE(std::filesystem::exists("ran"));
}

}  // namespace
}  // namespace faust::test
