#include <rapidcheck.h>

#include "framework/batch/system.hpp"
#include "tests/support/expectations.hpp"

namespace faust::test {
namespace {

using namespace batch;
using testing::Contains;
using testing::IsSupersetOf;
using phase = listed_job::phase;

constexpr const char* jobs_text = R"(JOBID|STATE|TIME_LEFT|REASON|NAME
1|RUNNING|1-02:03:04|None|faust-a-1
2|PENDING|10:00|Priority|faust-a-2
3|PENDING|10:00|QOSMaxWallDurationPerJobLimit|a|b
4_[1-9]|PENDING|UNLIMITED|JobHeldUser|two
lines
5|COMPLETING|0:00|None|c
6|TIMEOUT|INVALID|TimeLimit|d
)";

constexpr const char* nodes_text = R"(PARTITION|NODES(A/I/O/T)|CPUS|MEMORY|TIMELIMIT|GRES
main*|5/2/1/8|64|256000|2-00:00:00|(null)
main*|0/2/0/2|128|1|2-00:00:00|(null)
gpu|1/0/0/1|32|500000|infinite|gpu:a100:4(S:0,1),gpu:t4:1,mps:400
)";

runner answering(reply answer, words* seen = nullptr) {
  return [answer = std::move(answer), seen](const words& command) {
    if (seen != nullptr) *seen = command;
    return command.back() == "--format=%P|%D"
               ? reply{0, "PARTITION|NODES\nmain,gpu|2\nmain|3\n", ""}
               : answer;
  };
}

words command_for(const request& wanted) {
  words seen;
  EXPECT_EQ(slurm().submit(answering({0, "Welcome!\n42;cluster\n", ""}, &seen), wanted), "42");
  return seen;
}

TEST(Slurm, AsksForWholeNodesUnlessToldASize) {
  request wanted{"tag", "", 2, 61, {}, {}, {}, {"-A", "x"}, "/job.sh", "/100%/out"};
  EXPECT_THAT(command_for(wanted), IsSupersetOf({"--nodes=2", "--time=2", "--exclusive", "--mem=0",
                                                 "--output=/100%%/out"}));
  wanted.arguments = {"--mem-per-cpu=1G"};
  EXPECT_THAT(command_for(wanted), AllOf(Contains("--exclusive"), Not(Contains("--mem=0"))));
  for (const auto* size : {"-c4", "--cpus-per=4", "--gres=gpu:1", "-n", "--exclusive=user"}) {
    wanted.arguments = {size};
    EXPECT_THAT(command_for(wanted), AllOf(Not(Contains("--exclusive")), Not(Contains("--mem=0"))))
        << size;
  }
}

TEST(Slurm, TellsARefusalFromALostAnswer) {
  const auto kind_of = [](reply answer) {
    try {
      return slurm().submit(answering(std::move(answer)), {});
    } catch (const refusal&) {
      return std::string("refused");
    } catch (const error&) {
      return std::string("unclear");
    }
  };
  EXPECT_EQ(kind_of({1, "", "sbatch: error: Batch job submission failed: Invalid account"}),
            "refused");
  EXPECT_EQ(kind_of({1, "", "sbatch: error: Socket timed out on send/recv operation"}), "unclear");
  EXPECT_EQ(kind_of({1, "", ""}), "unclear");
  EXPECT_EQ(kind_of({0, "", ""}), "unclear");
  EXPECT_EQ(kind_of({0, "Submitted batch job 7\n", ""}), "7");
}

TEST(Slurm, FindsThePartitionAndRefusesWhatItSetsItself) {
  for (const auto& arguments :
       {words{"-p", "a"}, {"-pa"}, {"--partition=a"}, {"-A", "x", "--part", "a"}})
    EXPECT_EQ(slurm().check(arguments), "a");
  EXPECT_EQ(slurm().check({"--nodelist=n1", "--time-min=5", "--wait-all-nodes=1", "--no-requeue"}),
            "");
  for (const auto* own :
       {"-N2", "--nodes=2", "-t", "--time", "--job-n=x", "--array=1-2", "script.sh"})
    EXPECT_THAT(refusal_of([&] { return slurm().check({own}); }), HasSubstr(own));
}

TEST(Slurm, ReadsJobsAndNodes) {
  const auto jobs = slurm().list(answering({0, jobs_text, ""}), "ada");
  std::vector<phase> phases;
  phases.reserve(jobs.size());
  for (const auto& job : jobs) phases.push_back(job.state);
  EXPECT_THAT(phases, ElementsAre(phase::running, phase::queued, phase::stuck, phase::queued,
                                  phase::running, phase::ended));
  EXPECT_EQ(std::tie(jobs[0].tag, jobs[0].left, jobs[1].reason),
            std::tuple("faust-a-1", 93'784, "Priority"));

  const auto all = slurm().survey(answering({0, nodes_text, ""}));
  ASSERT_EQ(all.size(), 2);
  EXPECT_EQ(std::tie(all[0].is_default, all[0].total, all[0].busy, all[0].down, all[0].queued,
                     all[0].time_limit),
            std::tuple(true, 10, 5, 1, 5, 172'800));
  EXPECT_EQ(all[0].largest, (node_shape{128, std::int64_t{256'000} << 20U, 0}));
  EXPECT_EQ(std::tie(all[1].queued, all[1].largest.gpus, all[1].time_limit),
            std::tuple(2, 5, std::nullopt));
}

// B5
TEST(Slurm, OutputThatIsEmptyOrCutShortIsNoAnswer) {
  EXPECT_THAT(slurm().list(answering({0, "JOBID|STATE|TIME_LEFT|REASON|NAME\n", ""}), "ada"),
              IsEmpty());
  for (const auto* output : {"", "\n", "JOBID|STATE|TIME_LEFT|REASON|NAME\n1|RUNN"})
    EXPECT_THAT(refusal_of<error>([&] {
                  return slurm().list(answering({0, output, ""}), "ada");
                }),
                HasSubstr("squeue printed"));
}

TEST(Slurm, MangledOutputGivesAResultOrAnError) {
  EXPECT_TRUE(rc::check([](const std::string& noise, std::uint16_t start, std::uint8_t length) {
    for (std::string text : {jobs_text, nodes_text}) {
      text.replace(start % text.size(), length % 8, noise);
      try {
        for (const auto& job : slurm().list(answering({0, text, ""}), "ada"))
          RC_ASSERT(job.left.value_or(0) >= 0);
      } catch (const error& problem) {
        RC_ASSERT(std::string(problem.what()).starts_with("squeue printed"));
      }
      try {
        for (const auto& one : slurm().survey(answering({0, text, ""})))
          RC_ASSERT(one.total >= 0 && one.largest.memory >= 0);
      } catch (const error& problem) {
        RC_ASSERT(std::string(problem.what()).starts_with("sinfo printed"));
      }
    }
  }));
}

}  // namespace
}  // namespace faust::test
