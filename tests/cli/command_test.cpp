#include <csignal>
#include <nlohmann/json.hpp>

#include "cli/progress_line.hpp"
#include "tests/support/workbench.hpp"

namespace faust::test {
namespace {

using Command = workbench;

TEST_F(Command, BadInputGetsItsCauseAndSubmitsNothing) {
  write("runs.csv", "rate,seed\n1,2\n");
  write("short.csv", "rate,seed\n1,2\n3\n");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"submit", "no command"},
      {"fs mv /a", "write it like `faust fs mv "},
      {"submit --core 2 -- true", "unknown option --core; did you mean \"--cores\"?"},
      {"submit -t 90 -- true", "--time-limit: \"90\" has no unit"},
      {"submit --mem lots -- true", "--mem: \"lots\" is not a size"},
      {"submit -c 0 -- true", "--cores: \"0\""},
      {"submit -c 1 -c 2 -- true", "given twice"},
      {"submit --array 5-1 -- true", "runs backwards"},
      {"submit --array 1-3 -- echo ::: a", "only one of"},
      {"submit --array 1-3 -o log -- true", "put {} in the name"},
      {"submit -t 1m --signal USR1@5m -- true", "time limit"},
      {"submit --checkpoint-every 5m -- true", "name the files with --checkpoint"},
      {"submit --checkpoint ../state -- true", "outside the task's folder"},
      {"submit --array 1-2 --checkpoint state -- true", "like state-{}.bin"},
      {"submit --no-rerun --checkpoint state -- true", "leave out one"},
      {"submit --env NAME -- true", "NAME=VALUE"},
      {"submit --after 99 -- true", "there is no job 99"},
      {"submit --csv none.csv -- true", "cannot read none.csv"},
      {"submit --csv runs.csv -- echo {rte}", "did you mean \"rate\"?"},
      {"submit --csv short.csv -- echo {rate}", "short.csv:3:"},
      {"submit -J $'a\\nb' -- true", "control characters"},
      {"submit --shell -- 'echo start;' ::: date", "put {} where they belong"},
      {"submit --shell -- $'cat <<\\'E\\'\\n{}\\nE' ::: a", "here-document"},
      {"submit -- echo ::: a :::+ b", "GNU parallel"},
      {"submit echo -- true", "unexpected \"echo\""},
      {"show 99", "there is no job 99"},
      {"show 99999999999999999999", "not a whole number"},
      {"show $'\\xff'", "no job is named"},
      {"wait last", "no jobs"},
      {"wait --timeout 5 1", "--timeout: \"5\" has no unit"},
      {"cancel", "say which jobs"},
      {"up --cores many", "--cores: \"many\""},
      {"ls --state runing", "did you mean \"running\"?"},
      {"sumbit", "did you mean \"submit\"?"}};
  for (const auto& [arguments, cause] : cases) {
    const auto refused = sh("faust " + arguments);
    EXPECT_EQ(refused.code, 2) << arguments;
    EXPECT_THAT(refused.err, HasSubstr(cause)) << arguments;
    EXPECT_EQ(refused.out, "") << arguments;
  }
  EXPECT_EQ(ok("faust ls --json"), "[]");
}

TEST_F(Command, AnUnreachableStoreIsExitCodeFourAndShowsNoPassword) {
  for (const std::string arguments :
       {"submit -- true", "ls", "wait 1", "up", "doctor", "advert ls"}) {
    const auto refused =
        sh("FAUST_STORE=\"postgresql://me:hunter2@/db?host=$PWD\" faust " + arguments);
    EXPECT_EQ(refused.code, 4) << arguments;
    EXPECT_THAT(refused.out + refused.err,
                AllOf(HasSubstr("cannot reach"), Not(HasSubstr("hunter2"))));
  }
  EXPECT_THAT(sh("FAUST_STORE='postgresql://me:hunter2@[' faust ls").err,
              AllOf(HasSubstr("not a libpq URI"), Not(HasSubstr("hunter2"))));
}

TEST_F(Command, ExitCodesFollowTheOutcome) {
  EXPECT_EQ(sh("faust submit --hold -- true").out, "1\n");
  EXPECT_EQ(sh("faust wait --timeout 10ms 1").code, 3);
  EXPECT_EQ(sh("faust cancel 1; faust wait 1").code, 1);
  const auto failed = sh("faust run -- sh -c 'echo out; echo err >&2; exit 7'");
  EXPECT_EQ(failed.code, 1);
  EXPECT_EQ(failed.out, "out\n");
  EXPECT_EQ(failed.err, "err\nfaust: job 2 failed: exit code 7\n");
  EXPECT_EQ(shown("2", "exit_code"), "7");
}

TEST_F(Command, RunShowsOutputAsItComesAndCtrlCOnlyDetaches) {
  close_gate();
  const pid_t run =
      start("exec faust run -- sh -c 'echo early; flock -s gate true; echo late' >seen 2>said");
  EXPECT_EQ(await_file("seen"), "early");
  EXPECT_EQ(ok("faust logs 1"), "early");
  ::kill(run, SIGINT);
  EXPECT_EQ(finish(run), 128 + SIGINT);
  EXPECT_THAT(read("said"), HasSubstr("faust wait 1"));
  const pid_t follower = start("exec faust logs --follow 1 >followed");
  await_file("followed");
  open_gate();
  EXPECT_EQ(finish(follower), 0);
  EXPECT_EQ(read("followed"), "early\nlate\n");
}

TEST_F(Command, OutputCanGoToTheUsersFiles) {
  EXPECT_EQ(ok("faust run -o logs/{}.txt -e logs/{}.txt -- sh -c 'echo {}; echo err >&2' ::: a b"),
            "");
  EXPECT_EQ(read("logs/b.txt"), "b\nerr\n");
  EXPECT_EQ(ok("faust logs 1.0; faust purge 1 >/dev/null; faust doctor >/dev/null; ls logs"),
            "a\nerr\na.txt\nb.txt");
}

TEST_F(Command, ADryRunPrintsCommandsAndNeedsNoStore) {
  EXPECT_EQ(ok("FAUST_STORE=host=$PWD faust submit --dry-run -- cp {1} {2}.bak ::: 'a b' ::: c d"),
            "cp 'a b' c.bak\ncp 'a b' d.bak");
}

TEST_F(Command, SelectorsTakeIdsRangesNamesAndApplications) {
  ok("faust run --app a -J v1.2 --array 1-9 -- echo {}; faust run --app b -J step -- echo b; faust "
     "run -J step -- echo c");
  EXPECT_EQ(ok("faust logs 1.5-6 v1.2.9 1.6 | xargs"), "5 6 9");
  EXPECT_EQ(ok("faust logs step | xargs"), "b c");
  EXPECT_EQ(ok("faust logs last; faust logs --app b last; faust --app b logs"), "c\nb\nb");
  EXPECT_THAT(sh("faust show stpe").err, HasSubstr("did you mean \"step\"?"));
  EXPECT_THAT(sh("faust show 1.10").err, HasSubstr("indices run from 1 to 9"));
}

TEST_F(Command, EveryReadingCommandWritesJson) {
  sh(R"(faust run -J 'a "name"' -- sh -c 'printf "\377" | tee /dev/stderr; exit 1' ::: $'\xfe' b)");
  for (const std::string name : {"ls", "ls --tasks", "show", "show 1.0", "wait 1", "why",
                                 "failures", "logs", "export", "doctor", "uri", "advert ls -r"}) {
    const auto out = sh("faust " + name + " --json").out;
    EXPECT_TRUE(nlohmann::json::accept(out) && out.size() > 10) << name << ": " << out;
  }
  EXPECT_EQ(shown("1", "name"), "a \"name\"");
  EXPECT_EQ(sh("faust watch --json 1").out, ok("faust show --json 1") + "\n");
}

TEST_F(Command, EveryCommandHasHelpWithExamples) {
  ok(R"(faust --help | sed -n '/^Run:/,/^Examples/s/^  \([a-z]*\( [a-z]\+\)\?\) .*/\1/p' >names)");
  EXPECT_THAT(read("names"), AllOf(HasSubstr("run\n"), HasSubstr("fs snapshot\n")));
  EXPECT_EQ(ok(R"(while read -r name; do
                    faust $name --help | grep -A9 ^Examples | grep -c "faust $name" >/dev/null || echo $name
                  done <names)"),
            "");
}

TEST_F(Command, ProgressIsABarOnATerminalAndLinesElsewhere) {
  ok("faust run --array 1-4 -- true");
  EXPECT_EQ(ok("faust watch 1"), "4/4 (100%): 4 done");
  EXPECT_THAT(ok("TERM=xterm script -qec 'faust wait 1' /dev/null"),
              HasSubstr("####] 4/4 (100%): 4 done\x1b[K\r"));
}

TEST_F(Command, DoctorFindsBrokenRecords) {
  ok("faust submit --hold --array 1-9 -- true; faust doctor");
  sql("update faust.span set hi = 8");
  const auto found = sh("faust doctor");
  EXPECT_EQ(found.code, 1);
  EXPECT_THAT(found.out, HasSubstr("job 1: its spans do not cover"));
  sql("update faust.span set hi = 9");
}

TEST_F(Command, AnySpellingOfShareGetsItsWarning) {
  EXPECT_THAT(sh("faust up --share yes").err, HasSubstr("can reach each other's running jobs"));
}

TEST_F(Command, MapreduceSaysOnceWhichInputItReads) {
  write("words", "a\n");
  ok("faust fs put words /words");
  ok("faust mapreduce --in words --out counts --mapper cat 2>said");
  EXPECT_EQ(ok("grep -c 'reading the local' said"), "1");
}

TEST(Progress, EstimatesFromWalltimeAndThenFromThePace) {
  using job::state;
  cli::progress_line progress(60);
  progress.observe({{state::pending, 8}, {state::running, 2}}, 0);
  EXPECT_EQ(progress.seconds_left(), 300);
  progress.observe({{state::pending, 6}, {state::running, 2}, {state::done, 2}}, 10);
  EXPECT_EQ(progress.plain(), "2/10 (20%): 6 pending, 2 running, 2 done; about 40s left");
  EXPECT_EQ(progress.drawn(40), "[##........] 2/10 (20%): 6 pending, 2 r");
}

}  // namespace
}  // namespace faust::test
