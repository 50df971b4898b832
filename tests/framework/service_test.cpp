#include <faust/faust.hpp>
#include <thread>

#include "tests/support/workbench.hpp"

namespace faust::test {
namespace {

using namespace std::chrono_literals;
using job::state;
using Service = workbench;
using LongService = workbench;

job::description script(const std::string& code) {
  job::description jd;
  return jd.set_attribute(attribute::executable, "sh")
      .set_attribute(attribute::arguments, {"-c", code});
}

TEST_F(Service, AJobGivesItsOutputAndExitCode) {
  service s;
  const auto failing = s.create_job(script("echo out; echo err >&2; exit 3"));
  EXPECT_EQ(failing.get_state(), state::new_);
  EXPECT_EQ(failing.get_exit_code(), std::nullopt);
  EXPECT_THAT(refusal_of([&] { failing.wait(); }), HasSubstr("call schedule()"));
  s.schedule();
  EXPECT_EQ(failing.wait(), state::failed);
  EXPECT_EQ(failing.get_exit_code(), 3);
  EXPECT_EQ(failing.get_output(), "out\n");
  EXPECT_EQ(failing.get_error_output(), "err\n");
  EXPECT_EQ(shown(failing.get_job_id()), "failed");
}

TEST_F(Service, UnlikeMembersAreOneGroupIndexedFromZero) {
  service s;
  const auto alike = script("echo a$FAUST_INDEX");
  const auto members = s.create_job_group({alike, alike, script("echo b$FAUST_INDEX"), alike});
  const auto child = s.create_job(script("true"), members);
  s.schedule();
  EXPECT_EQ(child.wait(), state::done);
  EXPECT_EQ(members.get_output(), "a0\na1\nb2\na3\n");
  EXPECT_EQ(members[3].get_job_id(), members.get_job_id() + ".3");
  EXPECT_EQ(members[2].get_description(), script("echo b$FAUST_INDEX"));
  EXPECT_EQ(s.get_job(members[2].get_job_id()).get_output(), "b2\n");
  EXPECT_EQ(shown(members.get_job_id(), "counts"), R"({"done":4})");
  EXPECT_EQ(std::distance(members.begin(), members.end()), 4);
  EXPECT_EQ(s.list_jobs().size(), 2);
  EXPECT_THAT(refusal_of([&] { members[4]; }), HasSubstr("has 4 members"));
}

TEST_F(Service, AChildOfOneMemberDoesNotWaitForTheOthers) {
  ok("faust up --cores 4");
  close_gate();
  service s;
  const auto members =
      s.create_job_group(std::vector(3, script("[ $FAUST_INDEX = 1 ] || flock -s gate true")));
  const auto of_one = s.create_job(script("true"), members[1]);
  const auto of_all = s.create_job(script("true"), members);
  s.schedule();
  EXPECT_EQ(of_one.wait(), state::done);
  EXPECT_FALSE(of_all.wait(10ms));
  open_gate();
  EXPECT_TRUE(of_all.wait(60s));
}

TEST_F(Service, RunSchedulesOnlyTheJobAndItsAncestors) {
  service s;
  const auto parent = s.create_job(script("echo made >file"));
  const auto other = s.create_job(script("true"));
  const auto child = s.create_job(script("cat file"), parent);
  child.run();
  EXPECT_EQ(child.wait(), state::done);
  EXPECT_EQ(child.get_output(), "made\n");
  EXPECT_EQ(other.get_state(), state::new_);
}

TEST_F(Service, CancelingANewJobKeepsItAndItsChildrenFromRunning) {
  service s;
  const auto parent = s.create_job(script("true"));
  const auto child = s.create_job(script("true"), parent);
  parent.cancel();
  s.schedule();
  EXPECT_EQ(child.wait(), state::canceled);
  EXPECT_THAT(s.list_jobs(), IsEmpty());
}

TEST_F(Service, RunningTheSameProgramAgainRepeatsNothing) {
  const auto program = [](bool with_extra_step) {
    service s("pipeline");
    const auto keyed = [](const char* key) {
      return script(std::string("echo ") + key + " >>runs").set_attribute(attribute::key, key);
    };
    const auto first = s.create_job_group(std::vector(2, keyed("first")));
    auto last = s.create_job(keyed("second"), first);
    if (with_extra_step) last = s.create_job(keyed("third"), last);
    s.schedule();
    EXPECT_EQ(last.wait(), state::done);
    return first.get_job_id();
  };
  const auto id = program(false);
  EXPECT_EQ(program(false), id);
  EXPECT_EQ(program(true), id);
  EXPECT_EQ(read("runs"), "first\nfirst\nsecond\nthird\n");
  EXPECT_EQ(service("pipeline").get_job_group("first").size(), 2);
  EXPECT_THAT(refusal_of<not_found>([] { static_cast<void>(service("other").get_job("first")); }),
              HasSubstr("no job is named"));
}

TEST_F(Service, ARefusedBatchLeavesNothingBehind) {
  service s;
  s.create_job(script("true").set_attribute(attribute::key, "k")).run();
  const auto fine = s.create_job(script("true"));
  const auto clashing =
      s.create_job_group(std::vector(2, script("true").set_attribute(attribute::key, "k")));
  EXPECT_THAT(refusal_of([&] { s.schedule(); }), HasSubstr("has other tasks"));
  EXPECT_EQ(s.list_jobs().size(), 1);
  clashing.cancel();
  s.schedule();
  EXPECT_EQ(fine.wait(), state::done);
}

TEST_F(Service, WorkGoesOnWhileDisconnectedAndHandlesOutliveTheService) {
  job::job child;
  {
    service s;
    child = s.create_job(script("echo ran >child"), s.create_job(script("true")));
    s.schedule();
    s.disconnect();
    EXPECT_THAT(refusal_of<store_unreachable>([&] { static_cast<void>(child.get_state()); }),
                HasSubstr("reconnect()"));
    EXPECT_EQ(await_file("child"), "ran");
    s.reconnect();
  }
  EXPECT_EQ(child.wait(), state::done);
}

TEST_F(Service, ThreadsShareAServiceAndItsHandles) {
  service s;
  const auto root = s.create_job(script("true"));
  std::atomic<int> done = 0;
  {
    std::vector<std::jthread> threads(16);
    for (auto& thread : threads) {
      thread = std::jthread([&] {
        for (int n = 0; n < 5; ++n) {
          const auto mine = s.create_job(script("true"), root);
          mine.run();
          done += mine.wait() == state::done && root.get_state() == state::done ? 1 : 0;
        }
      });
    }
  }
  EXPECT_EQ(done, 80);
  EXPECT_EQ(s.list_jobs().size(), 81);
  const auto failing = s.create_job(script("false"));
  s.schedule();
  EXPECT_EQ(job::wait_all({root, root}), state::done);
  EXPECT_EQ(job::wait_all({failing, root}), state::failed);
}

TEST_F(Service, TasksStartByPriorityThenByLongestRemainingPath) {
  ok("faust up --cores 1");
  service s;
  const auto named = [](const char* name, int seconds) {
    return script(std::string("echo ") + name + " >>order")
        .set_attribute(attribute::walltime, seconds);
  };
  s.create_job(named("short", 5));
  s.create_job(named("medium", 20));
  s.create_job(named("tail", 30), s.create_job(named("head", 1)));
  s.create_job(named("urgent", 1).set_attribute(attribute::priority, 1));
  s.schedule();
  ok("faust wait --app default");
  EXPECT_EQ(read("order"), "urgent\nhead\ntail\nmedium\nshort\n");
}

TEST_F(Service, ManySeparateJobsEachKeepTheirOwnResult) {
  service s;
  std::vector<job::job> jobs(400);
  for (auto& one : jobs) one = s.create_job(script("echo $FAUST_JOB_ID; [ $FAUST_JOB_ID != 300 ]"));
  s.schedule();
  EXPECT_EQ(job::wait_all(jobs), state::failed);
  EXPECT_EQ(ok("faust logs --app default"), ok("seq 400"));
  EXPECT_EQ(ok("faust export --app default | grep -v ,done,0,success, | cut -d, -f1,3"),
            "id,state\n300,failed");
}

TEST_F(Service, TheJobsOfALargeSubmissionHaveNothingOfTheFirstOnesButWhatTheyShare) {
  service s;
  const auto first = s.create_job(script("echo first $A")
                                      .set_attribute(attribute::setup, "export A=set")
                                      .set_attribute(attribute::name, "first"));
  std::vector<job::job> jobs(40);
  for (std::size_t n = 0; n < jobs.size(); ++n)
    jobs[n] = s.create_job(script("echo " + std::to_string(n) + "$A #" + std::string(50'000, 'x')));
  s.schedule();
  EXPECT_EQ(job::wait_all(jobs), state::done);
  EXPECT_EQ(first.wait(), state::done);
  EXPECT_EQ(ok("faust logs --app default"), ok("echo first set; seq 0 39"));
  EXPECT_EQ(sql("select count(*) from faust.job where name = 'first'"), "1");
}

TEST_F(Service, APrefetchedChainKeepsItsOrderAndStopsAtAFailure) {
  service s;
  const auto step = [](int n) {
    return script("[ " + std::to_string(n) + " != 150 -o -e mended ] && echo " + std::to_string(n) +
                  " >>order");
  };
  std::vector chain{s.create_job(step(1))};
  for (int n = 2; n <= 300; ++n) chain.push_back(s.create_job(step(n), chain.back()));
  s.schedule();
  EXPECT_EQ(chain.back().wait(), state::canceled);
  EXPECT_EQ(read("order"), ok("seq 149") + "\n");
  write("mended", "");
  chain[149].retry();
  EXPECT_EQ(chain.back().wait(), state::done);
  EXPECT_EQ(read("order"), ok("seq 300") + "\n");
}

TEST_F(LongService, AChainLongerThanAnyStackIsCanceledAndRevived) {
  ok("faust up --cores 0");
  service s;
  const auto first = s.create_job(script("true"));
  auto last = first;
  for (int n = 0; n < 5000; ++n) last = s.create_job(script("true"), last);
  s.schedule();
  first.cancel();
  EXPECT_EQ(last.get_state(), state::canceled);
  first.retry();
  EXPECT_EQ(last.get_state(), state::pending);
}

TEST_F(Service, SubmittingGoesOnAfterAPurgeTookItsEnvironment) {
  service s;
  for (int round = 0; round < 2; ++round) {
    const auto one = s.create_job(script("true"));
    one.run();
    EXPECT_EQ(one.wait(), state::done);
    ok("faust purge --all");
    EXPECT_EQ(sql("select count(*) from faust.environment"), "0");
    EXPECT_THAT(refusal_of<not_found>([&] { static_cast<void>(one.get_state()); }),
                HasSubstr("purged"));
  }
}

}  // namespace
}  // namespace faust::test
