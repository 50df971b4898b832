#include <csignal>

#include "tests/support/local_hosts.hpp"

namespace faust::test {
namespace {

/// note.sh adds its arguments to `trace`. It waits at the gate if its first is "gate", and fails
/// with what is in the file FIRST.code, if there is one.
class CondorDags : public local_hosts {
 protected:
  void SetUp() override {
    local_hosts::SetUp();
    write("note.sh",
          "#!/bin/sh\necho \"$@\" >>trace\n[ $1 != gate ] || flock -s gate true\n"
          "exit $(cat $1.code 2>/dev/null)\n");
    write("n.sub", "executable = note.sh\narguments = $(JOB)\nqueue\n");
    write("final.sub",
          "executable = note.sh\narguments = $(JOB) $(DAG_STATUS) $(FAILED_COUNT)\nqueue\n");
    ok("chmod +x note.sh");
  }

  result run(const std::string& dag) {
    write("t.dag", dag);
    return sh("faust run t.dag");
  }

  std::string trace() { return ok("paste -sd, trace; rm trace"); }
};

TEST_F(CondorDags, PlainNodesAreOrdinaryJobsAndNothingRunsToDriveThem) {
  close_gate();
  write("t.dag",
        "JOB gate n.sub\nJOB idle n.sub NOOP\nJOB old n.sub DONE\nJOB b n.sub\n"
        "PARENT gate old CHILD idle\nPARENT idle CHILD b\nDOT t.dot\n");
  EXPECT_EQ(ok("faust run t.dag --dry-run"),
            "NODE  RUNS       AFTER\ngate  n.sub\nold   (done)\nidle  (nothing)  gate old\nb     "
            "n.sub      idle");
  ok("faust submit t.dag; faust submit -J next --after t.dag -- ./note.sh next");
  EXPECT_EQ(ok("faust run t.dag --dot | cmp - t.dot; grep -c -- '->' t.dot"), "3");
  await_reason("t.dag", "node gate: on ");
  EXPECT_THAT(ok("faust why b"), HasSubstr("waiting for node idle"));
  EXPECT_EQ(sql("select count(*) from faust.span where state = 'running'"), "1");
  open_gate();
  ok("faust wait next");
  EXPECT_EQ(trace() + " " + shown("t.dag", "counts"), R"(gate,b,next {"done":3})");
}

TEST_F(CondorDags, AFailedDagGoesOnWhereItStoppedByItsRescueFileOrByRetry) {
  ok("echo 4 >b.code");
  const auto failed =
      run("JOB a n.sub\nJOB b n.sub\nJOB c n.sub\nPARENT a CHILD b\nPARENT b CHILD c\n");
  EXPECT_THAT(failed.err, AllOf(HasSubstr("node b failed"), HasSubstr("node b: exit code 4")));
  EXPECT_EQ(trace(), "a,b");
  EXPECT_THAT(sh("faust run t.dag").err,
              HasSubstr("going on from t.dag.rescue001, with 1 of 3 nodes done"));
  EXPECT_EQ(trace() + " " + ok("grep -v '^#' t.dag.rescue002"), "b DONE a");
  ok("rm b.code; faust retry last; faust wait last");
  EXPECT_EQ(trace(), "b,c");
  ok("echo 4 >c.code; faust run t.dag || faust run t.dag --force || true");
  EXPECT_EQ(trace(), "a,b,c,a,b,c");
}

TEST_F(CondorDags, TheLastOfPreJobAndPostDecidesANode) {
  const std::string scripts =
      "JOB a n.sub\nSCRIPT PRE a note.sh pre\nSCRIPT POST a note.sh post $RETURN "
      "$PRE_SCRIPT_RETURN\n";
  write("post.config", "DAGMAN_ALWAYS_RUN_POST = true\n");
  const auto outcome = [&](const std::string& codes, const std::string& more = "") {
    ok("rm -f *.code *.rescue*; " + codes);
    const int code = run(scripts + more).code;
    return trace() + (code == 0 ? " done" : " failed");
  };
  EXPECT_EQ(outcome("echo 3 >a.code"), "pre,a,post 3 0 done");
  EXPECT_EQ(outcome("echo 3 >post.code", "RETRY a 1"), "pre,a,post 0 0,pre,a,post 0 0 failed");
  EXPECT_EQ(outcome("echo 3 >pre.code"), "pre failed");
  EXPECT_EQ(outcome("echo 3 >pre.code", "CONFIG post.config"), "pre,post -1004 3 done");
  EXPECT_EQ(outcome("echo 3 >a.code", "ABORT-DAG-ON a 3"), "pre,a,post 3 0 done");
  EXPECT_EQ(outcome("rm n.sub"), "pre,post -1001 0 done");
}

TEST_F(CondorDags, TheFinalNodeSeesHowTheRestWentAndDecides) {
  ok("echo 1 | tee a.code >b.code");
  EXPECT_EQ(
      run("JOB a n.sub\nJOB b n.sub\nJOB c n.sub\nPARENT a CHILD c\nFINAL f final.sub\n").code, 0);
  EXPECT_EQ(ok("tail -1 trace; rm trace"), "f 2 2");
  close_gate();
  write("t.dag", "JOB gate n.sub\nFINAL f final.sub\n");
  ok("faust submit t.dag");
  await_file("trace");
  EXPECT_EQ(sh("faust cancel last; faust wait last").code, 1);
  EXPECT_EQ(trace() + " " + shown("last"), "gate,f 4 0 canceled");
}

TEST_F(CondorDags, AnAbortStopsTheRunningNodesAndMayBeASuccess) {
  close_gate();
  ok("faust up --cores 2; echo 9 >a.code");
  write("inner.dag", "JOB gate n.sub\n");
  write("await.sh", "until grep -qs gate trace; do :; done");
  EXPECT_EQ(run("SUBDAG EXTERNAL s inner.dag\nJOB a n.sub\nSCRIPT PRE a sh await.sh\nJOB b n.sub\n"
                "PARENT a CHILD b\nABORT-DAG-ON a 9 RETURN 0\n")
                .code,
            0);
  EXPECT_EQ(trace() + " " + shown("gate"), "gate,a canceled");
}

TEST_F(CondorDags, FilesThatEarlierNodesWriteAreReadWhenTheirTurnComes) {
  write("make.sh",
        "printf 'JOB x n.sub\\nJOB y n.sub\\nPARENT x CHILD y\\n' >inner.dag\n"
        "sed 's/$(JOB)/changed/' n.sub | tee new.sub >old.sub; echo 1 >y.code");
  write("mend.sh", "rm -f y.code; exit $1");
  ok("cp n.sub old.sub; touch new.sub");
  EXPECT_EQ(run("JOB make {\n executable = /bin/sh\n arguments = make.sh\n}\nJOB new new.sub\nJOB "
                "old old.sub\n"
                "SUBDAG EXTERNAL s inner.dag\nRETRY s 1\nSCRIPT POST s sh mend.sh $RETURN\n"
                "PARENT make CHILD new\nPARENT new CHILD old\nPARENT old CHILD s\n")
                .code,
            0);
  EXPECT_EQ(trace(), "changed,changed,x,y,y");
}

TEST_F(CondorDags, WhatIsNotSupportedIsRefusedAtOnceEvenBelowAParent) {
  write("a.sub", "executable = /bin/true\nqueue\n");
  write("pair.dag", "JOB A a.sub\nJOB B b.sub\nPARENT A CHILD B\n");
  for (const std::string line : {"universe = vm", "deferral_time = 5", "input = https://a/b"}) {
    write("b.sub", "executable = /bin/true\n" + line + "\nqueue\n");
    const auto refused = sh("faust submit pair.dag");
    EXPECT_EQ(refused.code, 2) << line;
    EXPECT_THAT(refused.err, HasSubstr("b.sub:2"));
  }
}

TEST_F(CondorDags, AStepOutlivesItsAgentAndSubmitsItsJobOnce) {
  close_gate();
  bring_up(R"(<host name="worker" cores="1"/>)");
  write("t.dag", "JOB gate n.sub\nSCRIPT PRE gate note.sh pre\nSCRIPT POST gate note.sh post\n");
  ok("faust submit t.dag");
  await_reason("t.dag", "on worker");
  const auto agent = agent_pid();
  ::kill(agent, SIGKILL);
  await_gone({agent});
  open_gate();
  ok("faust wait t.dag");
  EXPECT_EQ(trace(), "pre,gate,post");
}

TEST_F(CondorDags, UnderMaxjobsNodesGoAsTheyBecomeReadyAndARetryGoesToTheBack) {
  const std::string limit = "CATEGORY ALL_NODES k\nMAXJOBS k 1\n";
  run("JOB a n.sub\nJOB kid n.sub\nJOB b n.sub\nPARENT a CHILD kid\n" + limit);
  EXPECT_EQ(trace(), "a,b,kid");
  ok("echo 1 >a.code");
  for (const std::string rule : {"", " UNLESS-EXIT 9"}) {
    run(("JOB a n.sub\nJOB b n.sub\nRETRY a 1" + rule).append("\n").append(limit));
    EXPECT_EQ(trace() + ok("rm *.rescue*"), "a,b,a");
  }
}

TEST_F(CondorDags, EachRetryIsANewClusterThatKnowsItsDagAndItsLogsAreTheNodes) {
  write("say.sub",
        "shell = echo $(DAGManJobId) $(DAG_PARENT_NAMES); touch try.$(Cluster); exit 1\nqueue\n");
  run("JOB a n.sub\nJOB b n.sub\nJOB c say.sub\nPARENT a b CHILD c\nRETRY c 2\n");
  EXPECT_EQ(ok("ls try.* | wc -l; faust logs t.dag"), "3\n1 a,b");
}

TEST_F(CondorDags, ForceReachesSubDagsAndADeferredScriptIsExplained) {
  write("inner.dag", "JOB x n.sub\nJOB y n.sub\nPARENT x CHILD y\n");
  ok("echo 1 >y.code");
  run("SUBDAG EXTERNAL s inner.dag\n");
  ok("rm y.code; faust run t.dag --force; echo 3 >pre.code");
  EXPECT_EQ(trace(), "x,y,x,y");
  write("t.dag", "JOB a n.sub\nSCRIPT DEFER 3 1 PRE a note.sh pre\n");
  const auto id = ok("faust submit t.dag");
  await_reason(id, "node a: waiting for " + store::machine_name());
  eventually("a second try", [&] { return read("trace").starts_with("pre\npre\n"); });
  EXPECT_EQ(ok("rm pre.code; faust wait last; tail -1 trace"), "a");
}

TEST_F(CondorDags, AGlobalCategoryLimitsNodesAcrossSplices) {
  ok("faust up --cores 4");
  write("one.sub",
        "executable = /bin/sh\narguments = \"-c 'mkdir turn && sync . && rmdir turn'\"\nqueue\n");
  write("part.dag",
        "JOB a one.sub\nJOB b one.sub\nJOB c one.sub\nSCRIPT POST c note.sh $RETURN\nCATEGORY "
        "ALL_NODES +db\n");
  write("t.dag",
        "SPLICE l part.dag\nSPLICE r part.dag\nMAXJOBS +db 1\nJOB gate n.sub\nCATEGORY gate "
        "+db\nPRIORITY gate 1\n");
  close_gate();
  ok("faust submit t.dag");
  await_file("trace");
  EXPECT_EQ(ok("faust why t.dag | grep -c MAXJOBS"), "6");
  open_gate();
  ok("faust wait t.dag");
  EXPECT_EQ(trace(), "gate,0,0");
}

}  // namespace
}  // namespace faust::test
