#include "tests/support/cluster.hpp"
#include "tests/support/paths.hpp"

namespace faust::test {
namespace {

class LongMigration : public cluster {
 protected:
  void SetUp() override {
    cluster::SetUp();
    if (IsSkipped()) return;
    add_host("first");
    add_host("second");
    write("hosts.txt", "first cores=1\nsecond cores=1\n");
    ok("faust up --cores 0 --hosts hosts.txt");
  }
};

TEST_F(LongMigration, ThePrimesExampleMovesBetweenHostsAndGivesTheUninterruptedResult) {
  close_gate_on("first");
  write("paced.sh",
        "#!/bin/sh\n! grep -qs '^4001 ' state || [ $FAUST_HOST = second ] || flock -s ~/gate true\n"
        "exec ./primes.sh \"$@\"\n");
  ok("cp '" + source_folder().native() +
     "'/examples/primes/* .; faust host drain second\n"
     "faust submit primes.sub limit=10000 stretch=2000 executable=paced.sh "
     "transfer_input_files=primes.sh");
  eventually("the third stretch", [&] { return processes_on("first", "flock -s") > 0; });
  ok("faust host drain second --undo; faust host drain first --wait; faust host rm first; faust "
     "wait primes.sub");
  EXPECT_EQ(read("primes.out"), "1229\n");
  EXPECT_EQ(ok("sed 's/.* on //' primes.err | xargs"), "first first second second second");
  EXPECT_EQ(ok("FAUST_HOST=here ./primes.sh 10000 10000"), "1229");
}

TEST_F(LongMigration, ADagsFilesTravelIfNeededAndAJobThatTransfersNoneSaysWhyItWaits) {
  ok("cp -a '" + source_folder().native() +
     "'/tests/condor/cases/diamond/. .\n"
     "sed -i /should_transfer_files/d *.sub; faust run diamond.dag");
  ok("cd expected; find . -type f -exec cmp {} ../{} ';' -o -type f -print | cmp - /dev/null");
  EXPECT_THAT(ok("faust why $(faust submit A.sub should_transfer_files=NO)"),
              HasSubstr("which no file transfer replaces, rules out first, second"));
}

}  // namespace
}  // namespace faust::test
