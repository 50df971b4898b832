#include "tests/support/local_hosts.hpp"

namespace faust::test {
namespace {

using Booking = local_hosts;

// B2
TEST_F(Booking, B2_AWideJobGetsAReservationAndOnlyShortOnesBackfill) {
  close_gate();
  ok("faust up --cores 3; faust submit -J old --estimate 1h -- flock -s gate true");
  await_state("old", "running");
  ok(R"(faust submit -J wide -c 3 -- sh -c 'echo wide >>order'
        faust submit -J long --array 1-4 --estimate 5h -- sh -c 'echo long >>order')");
  await_reason("wide", "it has a reservation on");
  EXPECT_THAT(ok("faust why long"), HasSubstr("reserved for job 2"));
  ok("faust run --array 1-6 --estimate 1m -- sh -c 'echo short >>order'");
  open_gate();
  EXPECT_EQ(ok("faust wait -q wide long; uniq order | xargs"), "short wide long");
}

TEST_F(Booking, B2_AWideJobDoesNotWaitForAllOfAnEarlierStream) {
  close_gate();
  ok("faust up --cores 2; faust submit -J stream --array 1-1000000 -- sh -c 'flock -s gate sleep "
     "0.0$(({} % 7))'");
  await_state("stream", "running");
  ok("faust submit -J wide -c 2 -- true");
  open_gate();
  ok("faust wait wide");
  EXPECT_THAT(shown("stream", "counts"), HasSubstr("pending"));
  ok("faust cancel stream");
}

TEST_F(Booking, NoCoreIdlesForRoomThatASuspendedTaskHolds) {
  await_state(ok("faust up --cores 2 >/dev/null; faust submit --estimate 1m -- sleep 999"),
              "running");
  ok("faust suspend 1; faust submit -c 2 -- true");
  EXPECT_EQ(ok("faust run --estimate 5h -- echo ran"), "ran");
}

// B3
TEST_F(Booking, B3_TasksThatWaitForAGpuKeepNoIdleCoreFromOthers) {
  close_gate();
  ok(R"(faust up --cores 3 --gpus 1
        faust submit -J gpu --array 1-5 --gpus 1 --priority 10 -- flock -s gate true)");
  await_state("gpu", "running");
  EXPECT_EQ(ok("faust run --array 1-20 --estimate 10h -- echo cpu | wc -l"), "20");
  EXPECT_EQ(shown("gpu", "counts"), R"({"pending":4,"running":1})");
  open_gate();
  ok("faust wait gpu");
}

}  // namespace
}  // namespace faust::test
