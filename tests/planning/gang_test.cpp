#include <csignal>
#include <faust/faust.hpp>

#include "framework/planning/addresses.hpp"
#include "tests/support/local_hosts.hpp"

namespace faust::test {
namespace {

TEST(PeerAddress, IsTheOneThatOthersCanReachOrLoopbackOnOneMachine) {
  const std::string a = "a 172.17.0.1 192.168.1.4 10.0.0.4";
  EXPECT_EQ(planning::address_among(a, {a, "b 172.17.0.1 10.0.0.5"}), "10.0.0.4");
  EXPECT_EQ(planning::address_among(a, {a}), "127.0.0.1");
}

class Gang : public local_hosts {
 protected:
  void bring_up_two() { bring_up(R"(<host name="a" cores="2"/><host name="b" cores="2"/>)"); }
};

TEST_F(Gang, StartsTogetherOrNotAtAllAndKnowsItsRanksAndPeers) {
  bring_up_two();
  close_gate();
  await_state(ok("faust submit --on b --estimate 1h -- flock -s gate true"), "running");
  ok("faust submit -J gang --gang 4 --shell -- 'echo $FAUST_RANK {} $FAUST_SIZE $FAUST_PEERS'");
  await_reason("gang", "being kept on a, b");
  ok("faust submit -J long --estimate 5h -- true; faust run --estimate 1s -- true");
  EXPECT_EQ(shown("gang", "counts") + shown("long"), R"({"pending":4}pending)");
  open_gate();
  EXPECT_EQ(ok("faust wait -q gang long; faust logs gang.0 gang.3"),
            "0 0 4 127.0.0.1,127.0.0.1,127.0.0.1,127.0.0.1\n3 3 4 "
            "127.0.0.1,127.0.0.1,127.0.0.1,127.0.0.1");
}

TEST_F(Gang, ManyThatEachNeedMostOfTheCoresNeverDeadlock) {
  bring_up_two();
  write("meet",
        "#!/bin/bash\ntouch $FAUST_JOB_ID.$FAUST_RANK\n"
        "until [ $(ls $FAUST_JOB_ID.* | wc -l) = $FAUST_SIZE ]; do sleep 0.01; done\n");
  ok(R"(chmod +x meet; for size in 3 4 3 2 3 4; do faust submit --gang $size -- ./meet & done; wait
        faust run --array 1-30 -- true; faust wait)");
  EXPECT_EQ(sql("select count(*) from faust.attempt a join faust.job j on j.id = a.job where "
                "gang_size > 0 and number > 1"),
            "0");
}

TEST_F(Gang, EachKindOfMemberGetsItsOwnResources) {
  bring_up(R"(<host name="a" cores="4"><resource name="licence" amount="1"/></host>
              <host name="b" cores="1"><resource name="licence" amount="1"/></host>
              <host name="c" cores="1"/>)");
  job::description plain;
  plain.set_attribute(attribute::executable, "printenv FAUST_HOST")
      .set_attribute(attribute::shell, true);
  auto licensed = plain;
  licensed.set_attribute(attribute::named_resources, "licence=1");
  job::service s;
  const auto gang = s.create_job_group({plain, licensed, licensed}, type::COMM);
  s.schedule();
  EXPECT_EQ(gang.wait(), job::state::done);
  EXPECT_EQ(ok("faust logs 1.1 1.2 | sort | xargs"), "a b");
}

TEST_F(Gang, ManyThatFitNoHostsHoldUpNoOther) {
  bring_up_two();
  job::description too_many;
  too_many.set_attribute(attribute::executable, "true").set_attribute(attribute::gang, 5);
  job::service s;
  for (int n = 0; n < 300; ++n) s.create_job(too_many);
  s.schedule();
  EXPECT_EQ(ok("faust run --gang 4 -- echo {} | xargs"), "0 1 2 3");
}

TEST_F(Gang, GivesWayToHigherPrioritiesAndTakesTurnsWithOlderTasks) {
  close_gate();
  ok("faust up --cores 2; faust submit -c 2 -- flock -s gate true");
  await_state("1", "running");
  ok(R"(say() { faust submit "${@:2}" -- sh -c "[ \"\$FAUST_RANK\" = 1 ] || echo $1 >>order"; }
        say older -c 2; for n in 1 2 3; do say gang --gang 2; done; say urgent -c 2 --priority 9)");
  open_gate();
  EXPECT_THAT(ok("faust wait -q; xargs <order"),
              testing::AnyOf("urgent older gang gang gang", "urgent gang older gang gang"));
}

TEST_F(Gang, B3_OneThatDelaysNoEarlierOnePassesIt) {
  close_gate();
  ok("faust up --cores 4 --gpus 2; faust submit --gpus 2 --estimate 1h -- flock -s gate true");
  await_state("1", "running");
  ok("faust submit --gang 2 --gpus 1 -- true; faust run --gang 2 -- true; faust run --gang 3 "
     "--estimate 1s -- echo");
  ok("faust submit -J long --gang 3 --estimate 5h -- sleep 0");
  await_reason("2", "being kept on");
  EXPECT_EQ(shown("2") + shown("long"), "pendingpending");
  open_gate();
  ok("faust wait");
}

TEST_F(Gang, B2_SeatingItAgainOnTheSameHostsDoesNotPutOffItsStart) {
  close_gate();
  await_state(ok("faust up --cores 2 >/dev/null; faust submit --estimate 1m -- flock -s gate true"),
              "running");
  ok("faust submit --gang 2 -- true");
  await_reason("2", "being kept on");
  sql("select faust.seat_gangs(jsonb_agg(jsonb_build_object('gang', id, 'hosts', hosts, 'peers', "
      "peers, 'start', 1e6))) from faust.gang");
  EXPECT_EQ(sql("select start_at < now() + interval '1h' from faust.gang"), "t");
}

TEST_F(Gang, FailsAndRetriesAsOne) {
  bring_up_two();
  // Rank 0 is done, and rank 1 still runs, when rank 2 fails.
  write("member", R"(#!/bin/bash
    echo $FAUST_ATTEMPT >>attempts-$FAUST_RANK
    [ -e mended -o $FAUST_RANK = 0 ] && exit
    [ $FAUST_RANK = 1 ] && echo $$ >>sleepers && exec sleep 999
    faust wait -q $FAUST_JOB_ID.0
    until grep -sqx $FAUST_ATTEMPT attempts-1 && [ $(wc -l <sleepers) = $FAUST_ATTEMPT ]; do sleep 0.01; done; exit 7)");
  ok("chmod +x member; faust submit --gang 3 --retries 1 -- ./member; faust submit --after 1.0 -- "
     "true");
  EXPECT_EQ(sh("faust wait 1 2").code, 1);
  EXPECT_EQ(shown("1.2", "exit_code") + shown("1") + shown("2"), "7failedcanceled");
  EXPECT_THAT(ok("faust why 1.1"), HasSubstr("another member of its gang"));
  await_gone(await_pids("sleepers", 2));
  ok("touch mended; faust retry 1.2; faust wait 1 2");
  EXPECT_EQ(ok("cat attempts-? | xargs"), "1 2 3 1 2 3 1 2 3");

  await_state(ok("faust submit --gang 4 -- sleep 999"), "running");
  ok("faust cancel last.1; ! faust wait last");
  EXPECT_EQ(shown("last", "counts"), R"({"canceled":4})");
}

TEST_F(Gang, H9_ARetryAvoidsTheHostOnWhichAMemberFailedAtOnce) {
  bring_up(R"(<host name="broken" cores="2" speed="4"/><host name="sound" cores="2" speed="1"/>)");
  ok("faust run --gang 2 --retries 1 --shell -- '[ $FAUST_HOST = sound ]'");
  EXPECT_EQ(shown("1.0", "attempts"), "2");
}

TEST_F(Gang, ALostHostRestartsAllMembersElsewhereAndUsesNoRetry) {
  ok("faust up --cores 0");
  start_agent("a", "--cores 1");
  const pid_t doomed = start_agent("b", "--cores 1 --lease 1s");
  ok("faust submit --gang 2 --shell -- '[ $FAUST_ATTEMPT = 1 ] && echo $$ >>first && exec sleep "
     "999; echo $FAUST_HOST'");
  const auto first = await_pids("first", 2);
  ::kill(doomed, SIGKILL);
  await_gone(first);
  start_agent("c", "--cores 1");
  EXPECT_EQ(ok("faust wait -q 1; faust logs 1 | sort | xargs"), "a c");
}

TEST_F(Gang, TheRatioAndThePatternChooseBetweenFastAndClose) {
  bring_up(
      R"(<host name="fast1" site="x" cores="1" speed="2"/><host name="fast2" site="y" cores="1" speed="2"/>
              <host name="fast3" site="z" cores="1" speed="2"/><host name="slow" site="x" cores="3" speed="1"/>
              <link from="x" to="x" bandwidth="1MB/s"/><link from="x" to="y" bandwidth="1MB/s"/>
              <link from="x" to="z" bandwidth="1Gbit/s"/><link from="y" to="z" bandwidth="1Gbit/s"/>)");
  const auto hosts_for = [&](const std::string& options) {
    return ok("faust run --gang 3 " + options + " -- printenv FAUST_HOST | xargs");
  };
  EXPECT_THAT(hosts_for("--comm-ratio 0"), Not(HasSubstr("slow")));
  EXPECT_THAT(hosts_for("--comm-ratio 0.1"),
              testing::AnyOf("fast1 fast3 fast2", "fast2 fast3 fast1"));
  EXPECT_EQ(hosts_for("--comm-ratio 0.1 --comm-pattern irregular"), "slow slow slow");
  EXPECT_EQ(hosts_for("--comm-ratio 5"), "slow slow slow");
}

TEST_F(Gang, AGroupOfUnlikeMembersIsOneByItsType) {
  bring_up_two();
  job::description solver;
  solver.set_attribute(attribute::executable, "echo solver $FAUST_RANK $FAUST_SIZE; test -e mended")
      .set_attribute(attribute::shell, true)
      .set_attribute(attribute::cores, 2)
      .set_attribute(attribute::comm_comp_ratio, "0.5")
      .set_attribute(attribute::comm_pattern, "irregular");
  job::description helper;
  helper
      .set_attribute(attribute::executable, "test -e mended || sleep 999; echo helper $FAUST_RANK")
      .set_attribute(attribute::shell, true);
  job::service s;
  const auto gang = s.create_job_group({helper, solver, helper}, type::COMM);
  s.schedule();
  EXPECT_EQ(gang.wait(), job::state::failed);
  write("mended", "");
  gang.retry();
  EXPECT_EQ(gang.wait(), job::state::done);
  EXPECT_EQ(ok("faust logs 1"), "helper 0\nsolver 1 3\nhelper 2");
  EXPECT_EQ(s.get_job("1.1").get_description().get_attribute(attribute::comm_comp_ratio), "0.5");
  EXPECT_THAT(refusal_of([&] { s.create_job(helper, gang, type::COMM); }),
              HasSubstr("create_job_group"));
  EXPECT_THAT(sh("faust submit --gang 3 --array 1-5 -- true").err, HasSubstr("tasks 0 to 2"));
  EXPECT_THAT(sh("faust submit --gang 3 --comm-ratio high -- true").err, HasSubstr("like 0.2"));
}

}  // namespace
}  // namespace faust::test
