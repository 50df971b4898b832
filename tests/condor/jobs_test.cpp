#include "tests/support/local_hosts.hpp"

namespace faust::test {
namespace {

class CondorJobs : public local_hosts {
 protected:
  /// Writes job.sub, with the shell code as its executable.
  void describe(const std::string& code, const std::string& commands) {
    write("job.sh", "#!/bin/sh\n" + code + "\n");
    write("job.sub", "executable = job.sh\n" + commands + "\n");
    ok("chmod +x job.sh");
  }
};

TEST_F(CondorJobs, ASubmitFileIsOneArrayWithAnEnvironmentOfItsOwn) {
  describe(
      R"(echo $1 ${SECRET:-none} $A $(cat) ${PWD##*/}; mkdir $_CONDOR_SCRATCH_DIR/mine)",
      "arguments = $(Cluster).$(Process)-$(x)$(more)\nenvironment = \"A='$$(OpSys) $$([1+1])'\"\n"
      "input = in\ninitialdir = d\nlog = events\nqueue x in (p q)\ngetenv = true\nqueue");
  ok("mkdir d; echo text >d/in");
  EXPECT_EQ(ok("SECRET=s faust run job.sub more=! --dry-run 2>&1 | sed 's|.*/||'"),
            "job.sh '1.0-p!'\njob.sh '1.1-q!'\njob.sh '1.2-!'\nfaust: dry run: 3 tasks; nothing "
            "was submitted");
  EXPECT_EQ(ok("SECRET=s faust run job.sub"),
            "1.0-p none LINUX 2 text d\n1.1-q none LINUX 2 text d\n1.2- s LINUX 2 text d");
  EXPECT_EQ(shown("job.sub.1", "parameters/x"), "q");
  EXPECT_EQ(ok("grep '(001.002.000)' d/events | cut -c1-3 | xargs"), "000 001 005");
  EXPECT_THAT(sh("faust run --cores 2 job.sub").err,
              HasSubstr("--cores cannot go with an HTCondor file"));
  EXPECT_THAT(sh("rm d/in; faust run job.sub").err,
              HasSubstr("job.sub:7: input: there is no file"));
}

TEST_F(CondorJobs, AJobWhoseAdsCannotBeWrittenDoesNotStartWithoutThem) {
  describe("touch ran", "+Project = 7\nqueue");
  ok(R"(faust up; cd "$FAUST_HOME"/agents/*/; mkdir -p sandboxes; touch sandboxes/scratch-0)");
  EXPECT_THAT(sh("faust run job.sub").err,
              AllOf(HasSubstr("cannot write its ads in"), HasSubstr("Not a directory")));
  ok("test ! -e ran");
}

TEST_F(CondorJobs, FoldersGoWholeOrByTheirContentsAndComeHomeRemapped) {
  describe(
      "find . -type f ! -name '.*' ! -name '_*' | sort | xargs; mkdir -p a/b c; echo 1 >a/b/f; "
      "echo 2 >c/g; echo 3 >h; touch stray",
      "should_transfer_files = YES\ntransfer_input_files = whole, contents/\noutput = out\n"
      "transfer_output_files = a, c/, h\ntransfer_output_remaps = \"h = far/h$(Process)\"\nqueue");
  ok("mkdir -p whole contents/in far; touch whole/w contents/in/x; faust run job.sub");
  EXPECT_EQ(read("out"), "./in/x ./job.sh ./whole/w\n");
  EXPECT_EQ(ok("cat a/b/f g far/h0 | xargs; test ! -e stray -a ! -e h -a ! -e c"), "1 2 3");
}

TEST_F(CondorJobs, OutputsGoThroughTheUsersLinksAndIntoFoldersOrAreDiscarded) {
  describe("echo new | tee junk kept",
           "should_transfer_files = YES\noutput = link\ntransfer_output_remaps = \"junk = void; "
           "kept = in/\"\nqueue");
  ok("echo old >real; ln -s real link; ln -s /dev/null void; mkdir in; faust run job.sub");
  EXPECT_EQ(ok("test -L link -a -L void; cat real in/kept"), "new\nnew");
}

TEST_F(CondorJobs, AJobsAdHasWhatCondorSubmitWouldAddAndItsSlotIsItsOwnPart) {
  describe("echo $@",
           "arguments = $$(Cpus) $$(Memory) $$([RequestCpus])\nrequest_memory = 200\n"
           "requirements = TARGET.Disk >= RequestDisk && TARGET.FileSystemDomain == "
           "MY.FileSystemDomain\n"
           "on_exit_remove = NumJobStarts == 2 || time() - QDate > 3600\nqueue");
  EXPECT_EQ(ok("faust run job.sub"), "1 256 1");
  EXPECT_EQ(shown("1", "attempts"), "2");
}

TEST_F(CondorJobs, AFailedJobsFilesComeHomeAndAMissingOutputFailsIt) {
  describe("echo why >&2; echo part >part; exit $1",
           "should_transfer_files = YES\nerror = err\narguments = $(code)\ntransfer_output_files = "
           "part $(more)\nqueue");
  const auto failed = sh("faust run job.sub code=3");
  EXPECT_EQ(failed.code, 1);
  EXPECT_THAT(failed.err, HasSubstr("failed: task 0: exit code 3"));
  EXPECT_EQ(read("err") + read("part"), "why\npart\n");
  EXPECT_THAT(sh("faust run job.sub code=0 more=,never").err, HasSubstr("did not make \"never\""));
}

TEST_F(CondorJobs, RetriesFollowTheExitPolicyAndSeeWhatTheLastRunReturned) {
  describe("echo x >>count; exit $(($(wc -l <count) < 3 ? 1 : $1))",
           "should_transfer_files = YES\ntransfer_input_files = count\narguments = $(last)\nqueue");
  const auto runs = [&](const std::string& commands) {
    const int code = sh(": >count; faust run job.sub " + commands).code;
    return ok("wc -l <count") + (code == 0 ? " done" : " failed");
  };
  EXPECT_EQ(runs("last=0 max_retries=5"), "3 done");
  EXPECT_EQ(runs("last=0 max_retries=1"), "2 failed");
  EXPECT_EQ(runs("last=7 max_retries=5 retry_until=7"), "3 failed");
  EXPECT_EQ(runs("last=7 max_retries=5 success_exit_code=7"), "3 done");
  EXPECT_EQ(runs("last=0 'on_exit_remove=NumJobStarts == 4'"), "4 done");
}

TEST_F(CondorJobs, OnExitHoldWaitsForItsUserWithItsReason) {
  describe("test -e mended",
           "on_exit_hold = ExitCode != 0\non_exit_hold_reason = \"not mended\"\nqueue");
  ok("faust submit job.sub");
  await_reason("1", "until `faust release 1`, as not mended");
  ok("touch mended; faust release 1; faust wait 1");
  EXPECT_EQ(shown("1", "attempts"), "2");
}

TEST_F(CondorJobs, PeriodicPoliciesHoldReleaseAndRemove) {
  close_gate();
  describe(
      "[ $FAUST_ATTEMPT = 2 ] || flock -s gate true",
      "periodic_hold = JobStatus == 2 && NumJobStarts == 1 && time() - EnteredCurrentStatus >= 1\n"
      "periodic_release = HoldReasonCode == 3\nqueue");
  ok("faust run job.sub");
  EXPECT_EQ(shown("last.0", "attempts"), "2");
  describe("flock -s gate true", "periodic_remove = JobStatus == 2\nqueue");
  EXPECT_EQ(sh("faust run job.sub").code, 1);
  EXPECT_EQ(shown("last.0", "cause") + " " + shown("last"), "removed canceled");
}

TEST_F(CondorJobs, TheLocalUniverseNeedsNoCoreAndStaysWhereItWasSubmitted) {
  bring_up(R"(<host name="worker" cores="1"/>)");
  describe("echo $FAUST_HOST", "queue\nuniverse = scheduler\nqueue");
  EXPECT_EQ(ok("faust run job.sub | xargs"), "worker " + store::machine_name());
}

TEST_F(CondorJobs, TheParallelUniverseIsAGangThatEndsAsItsFirstRankDoes) {
  ok("faust up --cores 3");
  close_gate();
  describe(
      R"(echo $1 $_CONDOR_PROCNO/$_CONDOR_NPROCS; [ $1 = 0 ] || exec flock -s gate true
              until [ -s out.1 ] && [ -s out.2 ]; do :; done)",
      "universe = parallel\nmachine_count = 3\narguments = $(Node)\noutput = out.$(Node)\nqueue");
  ok("faust run job.sub");
  EXPECT_EQ(ok("cat out.* | xargs"), "0 0/3 1 1/3 2 2/3");
}

TEST_F(CondorJobs, TheMpiUniverseRunsAnOpenMpiProgram) {
  write("job.sub",
        "universe = mpi\nmachine_count = 2\nexecutable = heat\narguments = plate\n"
        "environment = OMPI_MCA_mpi_yield_when_idle=1\nqueue\n");
  ok("faust up --cores 2; cp \"$(command -v heat)\" .; ./heat --serial serial");
  ok("faust run job.sub; cmp serial plate");
}

TEST_F(CondorJobs, ACheckpointExitStartsTheJobAgainWithItsFilesAndItsOutput) {
  describe("echo x >>state; wc -l <state; [ $(wc -l <state) = 3 ] || exit 85",
           "checkpoint_exit_code = 85\ntransfer_checkpoint_files = state\noutput = out\nqueue");
  for (const std::string mode : {"YES", "IF_NEEDED"}) {
    ok("rm -f state out; faust run job.sub should_transfer_files=" + mode);
    EXPECT_EQ(read("out"), "1\n2\n3\n") << mode;
  }
}

TEST_F(CondorJobs, TheGridUniverseNamesTheWayToAddItsPool) {
  describe("true", "universe = grid\ngrid_resource = batch slurm me@login\nqueue");
  const auto refused = sh("faust submit job.sub");
  EXPECT_EQ(refused.code, 2);
  EXPECT_THAT(refused.err, HasSubstr("`faust pool add slurm --via login`"));
}

}  // namespace
}  // namespace faust::test
