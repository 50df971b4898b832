// What users do on their first day.
#include "tests/support/workbench.hpp"

namespace faust::test {
namespace {

using FirstDay = workbench;

// The whole sweep runs in scripts/sweep; here, both its ends do.
TEST_F(FirstDay, SweepALargeCsvAndExportOneTable) {
  ok("{ echo 'x;y'; seq 100000 | sed 's/.*/&;=&/'; } >sweep.csv");
  ok("faust submit -J sweep --hold --csv sweep.csv -- expr {x} + {x}");
  EXPECT_EQ(sql("select count(*) from faust.span"), "1");
  ok("faust release sweep.0-999,99000-99999; faust wait sweep.0-999,99000-99999; faust export "
     "sweep >results.csv");
  EXPECT_EQ(ok("wc -l <results.csv"), "100001");
  EXPECT_EQ(ok("cut -d, -f2-6,14 results.csv | sed -n '1,2p;50001p;$p'"),
            "index,x,y,state,exit_code,stdout\n0,1,'=1,done,0,2\n49999,50000,'=50000,held,,\n99999,"
            "100000,'=100000,done,0,200000");
  EXPECT_EQ(ok("awk -F, '$5 == \"done\" && $14 == 2 * $3' results.csv | wc -l"), "2000");
  EXPECT_EQ(ok("ls; find \"$FAUST_HOME\"/agents/*/output -type f"), "results.csv\nsweep.csv");
}

TEST_F(FirstDay, GroupFailuresRaiseTheirMemoryAndRetryOnlyThose) {
  write("job", R"(echo $1 >>runs
                  if [ $1 -gt 390 ]; then echo "bad input in row $1" >&2; exit 2; fi
                  [ $1 -gt 300 ] || exec dd if=/dev/zero of=/dev/null bs=24M count=1)");
  EXPECT_EQ(sh("faust run -J sweep --array 1-400 --mem 10MB -- sh job {}").code, 1);
  EXPECT_THAT(ok("faust failures sweep | grep memory:.*peak"),
              testing::ContainsRegex("memory:  [0-9.]+MB "));
  EXPECT_GT(std::stoll(field_of(ok("faust failures sweep --json"), "0/peak_memory")), 10'000'000);
  EXPECT_EQ(ok("faust failures sweep | grep -v 'stderr:.*bytes\\|at peak'"),
            "300 tasks failed: out of memory: used more than its 10MB\n"
            "  tasks:   1.1-300\n"
            "  next:    faust retry 1 --cause out_of_memory --mem SIZE\n"
            "10 tasks failed: exit code 2\n"
            "  stderr:  bad input in row 391  (faust logs --stderr 1.391)\n"
            "  tasks:   1.391-400\n"
            "  next:    faust retry 1 --cause exit_code");
  EXPECT_EQ(ok("rm runs; faust edit sweep --mem 100MB >/dev/null; faust retry sweep --cause "
               "out_of_memory"),
            "300 tasks will run again");
  EXPECT_EQ(sh("faust wait sweep").code, 1);
  EXPECT_EQ(shown("sweep", "counts"), R"({"done":390,"failed":10})");
  ok("sort -n runs | cmp - <(seq 300)");
}

TEST_F(FirstDay, ANeedThatNoHostCanMeetIsToldAtOnce) {
  EXPECT_EQ(sh("faust run -J failed -- false").code, 1);
  ok("faust submit -J held --hold --gpus 9 -- true");
  write("big.sub", "executable = /bin/true\nrequest_memory = 900TB\nqueue\n");
  for (const auto* command : {"retry failed --mem 900TB", "edit failed --mem 800TB", "release held",
                              "submit -c 9999 -- true", "submit --after held -c 9999 -- true",
                              "submit --hold -c 9999 -- true", "submit big.sub"}) {
    const auto said = sh(std::string("faust ") + command);
    EXPECT_EQ(said.code, 0) << command;
    EXPECT_THAT(said.err, HasSubstr("fits no host: it needs")) << command;
  }
  write("two.dag", "JOB a big.sub\nJOB b big.sub\n");
  EXPECT_EQ(ok("faust submit two.dag 2>&1 | grep -c 'fits no host'"), "1");
  EXPECT_EQ(sh("faust edit failed --mem 10MB; faust submit -c 1 -- true").err, "");
}

TEST_F(FirstDay, FourGpusWithModuleLoadAndTheRightThreadCount) {
  write("train.sh",
        "#!/bin/sh\necho $CUDA_VISIBLE_DEVICES $OMP_NUM_THREADS $LOADED >>seen; flock -s gate "
        "true\n");
  close_gate();
  ok(R"(mkdir tools; install train.sh tools/train
        module() { export LOADED=$2 PATH=$PWD/tools:$PATH; }; export -f module
        faust up --cores 16 --gpus 4
        faust submit --array 1-8 --gpus 1 -c 2 --setup 'module load cuda/12' -- train)");
  eventually("four to start", [&] { return sh("wc -l <seen").out == "4\n"; });
  EXPECT_EQ(ok("sort seen"), "0 2 cuda/12\n1 2 cuda/12\n2 2 cuda/12\n3 2 cuda/12");
  open_gate();
  ok("faust wait 1");
}

TEST_F(FirstDay, MendAWrongSetupAndLoadModulesInShellCode) {
  ok(R"(mkdir init; echo 'module() { test $2 = gcc && export LOADED=$2; }' >init/bash)");
  const std::string site = "export MODULESHOME=$PWD; ";
  EXPECT_EQ(sh(site + "faust run --setup 'module load gc' -- printenv LOADED").code, 1);
  EXPECT_EQ(ok("faust retry 1 --setup 'module load gcc' >&2; faust wait -q 1; faust logs 1"),
            "gcc");
  EXPECT_EQ(ok(site + "faust run --shell -- 'module load gcc && echo $LOADED'"), "gcc");
}

}  // namespace
}  // namespace faust::test
