#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "framework/batch/system.hpp"
#include "framework/formats/text.hpp"

// The outputs are those of Grid Engine 8.1.9, less the lines that nothing reads.
namespace faust::test {
namespace {

using namespace batch;
using testing::ElementsAre;
using testing::EndsWith;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;
using phase = listed_job::phase;

constexpr std::int64_t gibibyte = 1 << 30;

constexpr const char* jobs_xml = R"(<?xml version='1.0'?>
<job_info>
  <queue_info>
    <job_list state="running">
      <JB_job_number>1</JB_job_number>
      <JB_name>one</JB_name>
      <state>r</state>
      <JAT_start_time>2020-12-25T21:24:37</JAT_start_time>
      <slots>6</slots>
      <hard_request name="h_rt" resource_contribution="0.000000">100</hard_request>
    </job_list>
  </queue_info>
  <job_info>
    <job_list state="pending">
      <JB_job_number>4</JB_job_number>
      <JB_name>big</JB_name>
      <state>qw</state>
      <slots>18</slots>
    </job_list>
    <job_list state="pending">
      <JB_job_number>2</JB_job_number>
      <JB_name>bad</JB_name>
      <state>Eqw</state>
    </job_list>
    <job_list state="pending">
      <JB_job_number>3</JB_job_number>
      <JB_name>held</JB_name>
      <state>hqw</state>
    </job_list>
    <job_list state="pending">
      <JB_job_number>9</JB_job_number>
      <JB_name>later</JB_name>
      <state>hqw</state>
      <predecessor_jobs>3</predecessor_jobs>
    </job_list>
  </job_info>
</job_info>)";

constexpr const char* hosts_xml = R"(<?xml version='1.0'?>
<qhost>
 <host name='global'>
   <hostvalue name='mem_total'>-</hostvalue>
 </host>
 <host name='n1'>
   <hostvalue name='mem_total'>23.5G</hostvalue>
 <queue name='all.q'>
   <queuevalue qname='all.q' name='slots_used'>2</queuevalue>
   <queuevalue qname='all.q' name='slots'>4</queuevalue>
   <queuevalue qname='all.q' name='state_string'></queuevalue>
 </queue>
 </host>
 <host name='n2'>
   <hostvalue name='mem_total'>23.5G</hostvalue>
 <queue name='all.q'>
   <queuevalue qname='all.q' name='slots_used'>0</queuevalue>
   <queuevalue qname='all.q' name='slots'>4</queuevalue>
   <queuevalue qname='all.q' name='state_string'>d</queuevalue>
 </queue>
 </host>
</qhost>
)";

constexpr const char* details_text = R"(job_number:                 2
error reason          1:      12/25/2026 21:27:44 [2001:92]: error: can't chdir to /nowhere
)";

constexpr const char* resources_text =
    R"(#name  shortcut type relop requestable consumable default urgency
gpu                 gpu        INT       <=    YES         YES        0        0
h_vmem              h_vmem     MEMORY    <=    YES         NO         0        0
mem_free            mf         MEMORY    <=    YES         NO         0        0
)";

struct canned_grid {
  // By how the command starts.
  std::map<std::string, reply> replies{
      {"qsub", {0, "17\n", ""}},
      {"qstat -xml", {0, jobs_xml, ""}},
      {"qstat -j 2", {0, details_text, ""}},
      {"qhost", {0, hosts_xml, ""}},
      {"qselect", {0, "all.q@n1\nall.q@n2\n", ""}},
      {"qconf -sc", {0, resources_text, ""}},
      {"qconf -sq", {0, "h_rt                  00:10:00,[n2=00:05:00]\n", ""}},
      {"qconf -spl", {0, "mpi\nsmp\ntwo\n", ""}},
      {"qconf -sp ", {0, "allocation_rule    $fill_up\ncontrol_slaves     TRUE\n", ""}},
      {"qconf -sp smp", {0, "allocation_rule    $pe_slots\ncontrol_slaves     TRUE\n", ""}},
      {"qconf -sp two", {0, "allocation_rule    2\ncontrol_slaves     TRUE\n", ""}}};
  std::string last_call;
  runner run = [this](const words& command) {
    last_call = formats::joined(command, " ");
    const reply* closest = nullptr;
    for (const auto& [start, answer] : replies) {
      if (last_call.starts_with(start)) closest = &answer;
    }
    if (closest == nullptr) return reply{1, "", "unexpected call"};
    return *closest;
  };

  std::string submitted(const request& wanted) {
    EXPECT_EQ(grid_engine().submit(run, wanted), "17");
    return last_call;
  }
  [[nodiscard]] std::vector<listed_job> list() const { return grid_engine().list(run, "ada"); }
};

request asking(int nodes, std::optional<int> cores, words arguments = {}) {
  return {"faust-1", "", nodes, 5400, cores, {}, {}, std::move(arguments), "/job.sh", "/out"};
}

TEST(GridEngine, OneCoreNeedsNoParallelEnvironment) {
  EXPECT_EQ(canned_grid().submitted(asking(1, 1, {"-q", "all.q", "-P", "physics"})),
            "qsub -terse -C  -N faust-1 -r n -m n -b n -S /bin/sh -j y -o :/out -notify -hard "
            "-l h_rt=01:30:00 -q all.q -w e -P physics /job.sh");
}

TEST(GridEngine, ChoosesAParallelEnvironmentByItsRule) {
  canned_grid site;
  EXPECT_THAT(site.submitted(asking(1, 2)), EndsWith("-pe smp 2 /job.sh"));
  EXPECT_THAT(site.submitted(asking(3, 2)), EndsWith("-pe two 6 /job.sh"));
  EXPECT_THAT(site.submitted(asking(2, {})), EndsWith("-pe mpi 8 /job.sh"));
  site.replies["qselect -pe two"] = {1, "", ""};
  EXPECT_THAT(site.submitted(asking(3, 2)), EndsWith("-pe mpi 6 /job.sh"));
  site.replies["qconf -sp "].out = "allocation_rule    $fill_up\ncontrol_slaves     FALSE\n";
  EXPECT_THAT([&] { site.submitted(asking(3, 2)); }, ThrowsMessage<refusal>(HasSubstr("-pe mpi")));
}

TEST(GridEngine, TheUserMayNameTheParallelEnvironment) {
  canned_grid site;
  EXPECT_THAT(site.submitted(asking(2, 3, {"-pe", "orte", "-V"})),
              EndsWith("-V -pe orte 6 /job.sh"));
  EXPECT_THAT(site.submitted(asking(1, {}, {"-pe", "omp", "4-8"})),
              EndsWith("-pe omp 4-8 /job.sh"));
  EXPECT_THROW(site.submitted(asking(1, 2, {"-pe", "omp", "8"})), refusal);
}

TEST(GridEngine, MemoryAndGpusAreAskedForAsTheSiteCountsThem) {
  canned_grid site;
  auto wanted = asking(1, 2);
  wanted.memory = gibibyte;
  wanted.gpus = 2;
  EXPECT_THAT(
      site.submitted(wanted),
      HasSubstr(
          "-l mem_free=512M -v FAUST_SGE_MEMORY=536870912/slot -l gpu=1 -v FAUST_SGE_GPUS=1/slot"));
  EXPECT_THAT(site.last_call, Not(HasSubstr("-w e")));
  wanted.gpus = 1;
  EXPECT_THROW(site.submitted(wanted), refusal);
  site.replies["qconf -sc"].out =
      "gpu gpu INT <= YES JOB 0 0\nh_vmem h_vmem MEMORY <= YES YES 0 0\n";
  EXPECT_THAT(
      site.submitted(wanted),
      HasSubstr("-l h_vmem=512M -v FAUST_SGE_MEMORY=536870912/slot -l gpu=1 -v FAUST_SGE_GPUS=1 "));
  EXPECT_THAT(site.submitted(asking(1, 2, {"-l", "h_vmem=2g"})),
              HasSubstr("FAUST_SGE_MEMORY=2000000000/slot"));
}

TEST(GridEngine, RefusesArgumentsThatWouldChangeTheJob) {
  EXPECT_EQ(grid_engine().check({"-q", "a.q", "-binding", "pe", "linear:1", "-soft", "-q", "b.q"}),
            "a.q");
  for (const auto& arguments : std::vector<words>{{"-N", "x"},
                                                  {"-t", "1-4"},
                                                  {"-l", "a=1,h_rt=5"},
                                                  {"-sync", "y"},
                                                  {"-w", "v"},
                                                  {"-verify"},
                                                  {"job.sh"},
                                                  {"-pe"},
                                                  {""}})
    EXPECT_THROW(static_cast<void>(grid_engine().check(arguments)), invalid_input) << arguments[0];
}

TEST(GridEngine, OnlyAClearNoIsARefusal) {
  const auto is_refusal = [](const reply& answer) {
    canned_grid site;
    site.replies["qsub"] = answer;
    try {
      ADD_FAILURE() << grid_engine().submit(site.run, asking(1, 1));
    } catch (const error& problem) {
      return dynamic_cast<const refusal*>(&problem) != nullptr;
    }
    return false;
  };
  EXPECT_TRUE(is_refusal({1, "", "Unable to run job: unknown resource \"gpu\"\nExiting.\n"}));
  EXPECT_TRUE(is_refusal({2, "", "qsub: invalid option argument \"-zz\"\n"}));
  EXPECT_FALSE(is_refusal({1, "",
                           "Unable to run job: unable to send message to qmaster using port 6999 "
                           "on host \"head\": got send error\nExiting.\n"}));
  EXPECT_FALSE(is_refusal({137, "", ""}));
  EXPECT_FALSE(is_refusal({0, "", ""}));
}

TEST(GridEngine, ListsJobsWithWhyTheyAreStuck) {
  EXPECT_THAT(canned_grid().list(),
              ElementsAre(FieldsAre("1", "one", phase::running, "", 0),
                          FieldsAre("4", "big", phase::queued, "", std::nullopt),
                          FieldsAre("2", "bad", phase::stuck, EndsWith("can't chdir to /nowhere"),
                                    std::nullopt),
                          FieldsAre("3", "held", phase::stuck, "in state hqw", std::nullopt),
                          FieldsAre("9", "later", phase::queued, "", std::nullopt)));
}

TEST(GridEngine, AListThatIsCutShortIsAnError) {
  canned_grid site;
  for (auto& text = site.replies["qstat -xml"].out; !text.empty();) {
    text.pop_back();
    EXPECT_THROW(static_cast<void>(site.list()), error) << text;
  }
  site.replies["qstat -xml"].out = "<job_info><queue_info/><job_info/></job_info>";
  EXPECT_TRUE(site.list().empty());
}

TEST(GridEngine, CancelsJobsThatHaveEnded) {
  canned_grid site;
  site.replies["qdel"] = {1, "denied: job \"99\" does not exist\nada has deleted job 3\n", ""};
  grid_engine().cancel(site.run, {"99", "3"});
  site.replies["qdel"].err = "error: commlib error: got select error (Connection refused)\n";
  EXPECT_THROW(grid_engine().cancel(site.run, {"99", "3"}), error);
}

TEST(GridEngine, CountsEachQueuesNodes) {
  EXPECT_THAT(
      grid_engine().survey(canned_grid().run),
      ElementsAre(FieldsAre("all.q", true, 2, 1, 1, 5, node_shape{4, 47 * gibibyte / 2, 0}, 600)));
}

TEST(GridEngine, TellsWhatANodeHas) {
  const variables environment{{"JOB_ID", "17"},
                              {"NSLOTS", "6"},
                              {"FAUST_SGE_NODE", "n2"},
                              {"FAUST_SGE_CORES", "2"},
                              {"FAUST_SGE_MEMORY", "1073741824/slot"},
                              {"FAUST_SGE_GPUS", "1"}};
  EXPECT_THAT(grid_engine().granted(environment),
              FieldsAre("17", "n2", 2, 2 * gibibyte, words{"0"}));
  for (const auto& [name, value] : environment) EXPECT_TRUE(grid_engine().is_stale(name)) << name;
  for (const char* name : {"SGE_ROOT", "SGE_CELL", "SGE_QMASTER_PORT"})
    EXPECT_FALSE(grid_engine().is_stale(name));
  EXPECT_THROW(static_cast<void>(grid_engine().granted({})), error);
}

TEST(GridEngineProperties, MangledOutputGivesAResultOrAnError) {
  EXPECT_TRUE(rc::check([] {
    const auto below = [](std::size_t end) {
      return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, end));
    };
    const words pieces{"", "\n", "<", "'", ":", "-", "\xFF", "T", "999999999999", "1e99", "&#27;"};
    canned_grid site;
    for (auto& [start, answer] : site.replies) {
      for (auto count = below(3); count > 0; --count) {
        const auto at = below(answer.out.size() + 1);
        answer.out.replace(at, below(4), pieces[below(pieces.size())]);
      }
    }
    auto wanted = asking(2, {});
    wanted.memory = gibibyte;
    for (const auto& call : std::vector<std::function<void()>>{
             [&] { static_cast<void>(site.list()); },
             [&] { static_cast<void>(grid_engine().survey(site.run)); },
             [&] { static_cast<void>(grid_engine().submit(site.run, wanted)); }}) {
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
