#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "framework/batch/system.hpp"
#include "framework/formats/text.hpp"

namespace faust::test {
namespace {

using namespace batch;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::ThrowsMessage;
using phase = listed_job::phase;

constexpr std::int64_t gibibyte = 1 << 30;

constexpr const char* jobs_text = R"(Job Id: 11.head
    Job_Name = faust-0123456789abcdef-1
    resources_used.walltime = 00:10:00
    job_state = R
    Resource_List.walltime = 100:00:00
    Variable_List = PBS_O_HOME=/home/ada,BASH_FUNC_f%%=() {  true
    job_state = F
}

Job Id: 12.head
    Job_Name = faust-2
    job_state = Q
    comment = Can Never Run: Insufficient amount of resource: ncpus (R: 512 A:
	 64 T: 64)

Job Id: 13.head
    Job_Name = faust-3
    job_state = H
    Hold_Types = s

Job Id: 14.head
    Job_Name = faust-4
    job_state = H
    depend = afterok:11.head@head

Job Id: 15.head
    Job_Name = faust-5
    job_state = E

)";

constexpr const char* nodes_text = R"(a1
     state = free
     jobs = 11.head/0
     resources_available.mem = 67108864kb
     resources_available.ncpus = 32

a2
     state = free
     resources_available.ncpus = 16

a3
     state = state-unknown,down
     resources_available.ncpus = 1

g1
     state = free
     resources_available.mem = 1tb
     resources_available.ncpus = 64
     resources_available.ngpus = 4
     queue = accelerated_nodes

)";

constexpr const char* queues_text = R"(Queue: workq
    queue_type = Execution

Queue: accelerated_nodes
    queue_type = Execution
    resources_max.walltime = 02:00:00
    hasnodes = True

)";

constexpr const char* waiting_text = R"(
head:
Job ID   Username Queue           Jobname SessID NDS TSK Memory Time  S Time
-------- -------- --------------- ------- ------ --- --- ------ ----- - ----
12.head  ada      workq           faust-2     --   3  96     -- 01:00 Q   --
13.head  ada      workq           faust-3     --   5   5     -- 01:00 H   --
16.head  bob      accelerated_no* train       --   2   2    8gb 01:00 Q   --
)";

struct canned_pbs {
  // By how the command starts.
  std::map<std::string, reply> replies{
      {"qsub", {0, "17.head\n", ""}},
      {"qdel", {}},
      {"qselect -u ada", {0, "11.head\n12.head\n13.head\n14.head\n15.head\n", ""}},
      {"qstat -f", {0, jobs_text, ""}},
      {"qstat -B",
       {0,
        "Server: head\n    total_jobs = 6\n    default_queue = workq\n    resources_max.walltime = "
        "48:00:00\n\n",
        ""}},
      {"qstat -Q", {0, queues_text, ""}},
      {"qstat -i", {0, waiting_text, ""}},
      {"pbsnodes -a", {0, nodes_text, ""}}};
  std::vector<words> calls;
  runner run = [this](const words& command) {
    calls.push_back(command);
    for (const auto& [start, answer] : replies) {
      if (formats::joined(command, " ").starts_with(start)) return answer;
    }
    throw std::logic_error("unexpected call");
  };

  words submitted(const request& wanted) {
    EXPECT_EQ(pbs().submit(run, wanted), "17.head");
    return calls.back();
  }
  [[nodiscard]] std::vector<listed_job> list() const { return pbs().list(run, "ada"); }
};

request two_nodes(words arguments = {}) {
  return {"faust-1", "", 2, 5400, {}, {}, {}, std::move(arguments), "/a b/job.sh", "/a b/out"};
}

TEST(Pbs, AsksForAChunkOnEachNode) {
  auto wanted = two_nodes();
  wanted.partition = "workq";
  wanted.cores = 8;
  wanted.memory = gibibyte;
  wanted.gpus = 2;
  EXPECT_EQ(formats::joined(canned_pbs().submitted(wanted), " "),
            "qsub -f -C  -N faust-1 -r n -m n -S /bin/sh -j oe -o /a b/out "
            "-l select=2:mem=1024mb:mpiprocs=1:ncpus=8:ngpus=2 -l place=scatter "
            "-l walltime=01:30:00 -v FAUST_PBS_CORES=8,FAUST_PBS_MEMORY=1073741824b,"
            "FAUST_PBS_GPUS=2,FAUST_PBS_SCRIPT='/a b/job.sh' -q workq /a b/job.sh");
}

TEST(Pbs, WholeNodesAreAsLargeAsTheQueuesSmallest) {
  canned_pbs site;
  EXPECT_THAT(site.submitted(two_nodes()),
              IsSupersetOf({"select=2:mpiprocs=1:ncpus=16", "place=scatter:exclhost"}));
  EXPECT_THAT(site.submitted(two_nodes({"-qaccelerated_nodes"})),
              Contains("select=2:mpiprocs=1:ncpus=64"));
  site.replies["pbsnodes -a"] = {1, "", "pbsnodes: Unauthorized Request\n"};
  EXPECT_THAT(site.submitted(two_nodes()), Contains("select=2:mpiprocs=1:ncpus=1"));
}

TEST(Pbs, MergesTheUsersResources) {
  const auto command = canned_pbs().submitted(
      two_nodes({"-A", "physics", "-lselect=1:ncpus=4:model=rome,place=scatter:group=rack", "-l",
                 "mem=2gb,tools=\"a,b\"", "-v", "A=1"}));
  EXPECT_THAT(command, IsSupersetOf({"physics", "select=2:mem=2gb:model=rome:mpiprocs=1:ncpus=4",
                                     "place=scatter:group=rack", "tools=\"a,b\""}));
  EXPECT_THAT(command, Contains(HasSubstr("A=1,FAUST_PBS_CORES=4,FAUST_PBS_MEMORY=2147483648b")));
  auto twice = two_nodes({"-l", "ncpus=4"});
  twice.cores = 2;
  EXPECT_THROW(canned_pbs().submitted(twice), refusal);
}

TEST(Pbs, RefusesArgumentsThatWouldChangeTheJob) {
  EXPECT_EQ(pbs().check({"-A", "-N", "-q", "long", "-V", "-koed"}), "long");
  for (const auto& arguments : std::vector<words>{{"-N", "x"},
                                                  {"-J1-4"},
                                                  {"-I"},
                                                  {"-Vz"},
                                                  {"-l", "cput=1,walltime=1"},
                                                  {"-lselect=2:ncpus=1"},
                                                  {"-lselect=ncpus=1+ncpus=2"},
                                                  {"-lplace=pack"},
                                                  {"-lselect=mpiprocs=4"},
                                                  {"-Wblock=true"},
                                                  {"-q", "a@b"},
                                                  {"-koe"},
                                                  {"job.sh"},
                                                  {"--"},
                                                  {"-A"},
                                                  {""}})
    EXPECT_THROW(static_cast<void>(pbs().check(arguments)), invalid_input) << arguments[0];
}

TEST(Pbs, OnlyAClearNoIsARefusal) {
  const auto outcome = [](const reply& answer) -> std::string {
    canned_pbs site;
    site.replies["qsub"] = answer;
    try {
      return pbs().submit(site.run, two_nodes());
    } catch (const refusal& no) {
      return no.what();
    } catch (const error&) {
      return "unknown";
    }
  };
  EXPECT_EQ(outcome({170, "", "qsub: Unknown queue\n"}), "qsub: Unknown queue");
  EXPECT_EQ(outcome({183, "", "qsub: Premature end of message\n"}), "unknown");
  EXPECT_EQ(outcome({137, "", ""}), "unknown");
  EXPECT_EQ(outcome({0, "", ""}), "unknown");
  EXPECT_EQ(outcome({0, "3.5 hours remain\n18.head.example\n", ""}), "18.head.example");
}

TEST(Pbs, ListsJobsInTwoQueries) {
  canned_pbs site;
  const auto jobs = site.list();
  EXPECT_EQ(site.calls.size(), 2);
  const auto in = [](phase state) { return testing::Field(&listed_job::state, state); };
  ASSERT_THAT(jobs, ElementsAre(in(phase::running), in(phase::stuck), in(phase::stuck),
                                in(phase::queued), in(phase::running)));
  EXPECT_EQ(jobs[0].id, "11.head");
  EXPECT_EQ(jobs[0].tag, "faust-0123456789abcdef-1");
  EXPECT_EQ(jobs[0].left, 359'400);
  EXPECT_THAT(jobs[1].reason, HasSubstr("(R: 512 A: 64 T: 64)"));
  EXPECT_EQ(jobs[2].reason, "held, Hold_Types = s");
}

TEST(Pbs, SilenceMeansNoJobsOnlyIfTheServerAnswers) {
  canned_pbs site;
  site.replies["qselect -u ada"] = {};
  EXPECT_TRUE(site.list().empty());
  EXPECT_EQ(site.calls.size(), 3);
  site.replies["qstat -B"] = {};
  EXPECT_THAT([&] { return site.list(); }, ThrowsMessage<error>("qstat printed nothing"));
}

TEST(Pbs, AJobMayEndBetweenTheQueries) {
  canned_pbs site;
  site.replies["qselect -u ada"].out += "1.head\n";
  EXPECT_THAT([&] { return site.list(); }, ThrowsMessage<error>("qstat left out job 1.head"));
  site.replies["qstat -f"] = {153, jobs_text, "qstat: Unknown Job Id 1.head\n"};
  EXPECT_EQ(site.list().size(), 5);
}

TEST(Pbs, AListThatIsCutShortIsAnError) {
  canned_pbs site;
  for (auto& text = site.replies["qstat -f"].out; !text.empty();) {
    text.pop_back();
    EXPECT_THROW(static_cast<void>(site.list()), error) << text;
  }
}

TEST(Pbs, CancelsJobsThatHaveEnded) {
  canned_pbs site;
  site.replies["qdel"] = {35, "", "qdel: Unknown Job Id 1.head\nqdel: Job has finished 2.head\n"};
  pbs().cancel(site.run, {"1.head", "2.head"});
  site.replies["qdel"].err += "qdel: Unauthorized Request  3.head\n";
  EXPECT_THROW(pbs().cancel(site.run, {"1.head", "2.head", "3.head"}), error);
}

TEST(Pbs, CountsEachQueuesNodes) {
  using testing::FieldsAre;
  EXPECT_THAT(
      pbs().survey(canned_pbs().run),
      ElementsAre(FieldsAre("workq", true, 3, 1, 1, 3, node_shape{32, 64 * gibibyte, 0}, 172'800),
                  FieldsAre("accelerated_nodes", false, 1, 0, 0, 2,
                            node_shape{64, 1024 * gibibyte, 4}, 7200)));
}

TEST(Pbs, TellsWhatANodeHas) {
  variables environment{{"PBS_JOBID", "17.head"},
                        {"PBS_NODENUM", "1"},
                        {"FAUST_PBS_NODES", "a1,a2"},
                        {"FAUST_PBS_CORES", "8"},
                        {"FAUST_PBS_MEMORY", "1073741824b"},
                        {"FAUST_PBS_GPUS", "2"}};
  EXPECT_THAT(pbs().granted(environment),
              testing::FieldsAre("17.head", "a2", 8, gibibyte, words{"0", "1"}));
  for (const auto& [name, value] : environment) EXPECT_TRUE(pbs().is_stale(name)) << name;
  EXPECT_FALSE(pbs().is_stale("PBS_SERVER") || pbs().is_stale("PBS_CONF_FILE"));
  environment["CUDA_VISIBLE_DEVICES"] = "GPU-8f1c,GPU-77aa";
  EXPECT_THAT(pbs().granted(environment).gpus, ElementsAre("GPU-8f1c", "GPU-77aa"));
  EXPECT_THROW(static_cast<void>(pbs().granted({})), error);
}

TEST(PbsProperties, MangledOutputGivesAResultOrAnError) {
  EXPECT_TRUE(rc::check([] {
    const auto below = [](std::size_t end) {
      return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, end));
    };
    const words pieces{"", "\n", "\n\t", " = ", ":", "-", "\xFF", "pw", "999999999999", "Job Id: "};
    canned_pbs site;
    for (auto& [start, answer] : site.replies) {
      for (auto count = below(4); count > 0; --count) {
        const auto at = below(answer.out.size() + 1);
        answer.out.replace(at, below(9), pieces[below(pieces.size())]);
      }
    }
    for (const auto& call : std::vector<std::function<void()>>{
             [&] { static_cast<void>(site.list()); },
             [&] { static_cast<void>(pbs().survey(site.run)); },
             [&] { static_cast<void>(pbs().submit(site.run, two_nodes())); }}) {
      try {
        call();
      } catch (const error& problem) {
        RC_ASSERT(formats::printable(problem.what()) == problem.what());
      }
    }
  }));
}

}  // namespace
}  // namespace faust::test
