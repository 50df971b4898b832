#include <fmt/core.h>

#include <faust/faust.hpp>

#include "tests/support/paths.hpp"
#include "tests/support/workbench.hpp"

namespace faust::test {
namespace {

using namespace std::chrono_literals;

/// This machine is the head node of a PBS that only follows the manual.
template <class Bench>
class fake_pbs : public Bench {
 protected:
  void start_pbs(const std::string& config) {
    const auto state = this->folder() / "pbs";
    this->ok(
        fmt::format("mkdir -p {0}/bin; echo {1} >{0}/config; '{2}/tests/batch/fake_pbs.py' {0}/bin",
                    state.string(), config, source_folder().string()));
    ::setenv("FAKE_PBS", state.c_str(), 1);
    ::setenv("PATH", fmt::format("{}/bin:{}", state.string(), std::getenv("PATH")).c_str(), 1);
    this->ok("faust up --cores 0");
  }

  std::string pool(const std::string& field) {
    return field_of(this->ok("faust pool ls --all --json"), "0/" + field);
  }
  std::string submissions() { return this->ok("grep -c ^qsub \"$FAKE_PBS\"/calls || true"); }
};

using PbsPools = fake_pbs<workbench>;
using LongPbsPools = fake_pbs<workbench>;

TEST_F(PbsPools, AProgramReservesNodesRunsOnThemAndReadsTheQueue) {
  start_pbs("nodes=3 down=1 cores=2");
  job::service jobs;
  const auto head = jobs.list_resources().at(0);
  ok("faust pool add pbs --name cluster --max-nodes 2 -p short -t 5m 2>/dev/null");
  EXPECT_THAT(refusal_of([&] { head.reserve(3, 1min); }), HasSubstr("may have 2 nodes at most"));
  EXPECT_THAT(refusal_of<error>([&] { head.reserve(1, 11min); }),
              HasSubstr("qsub: Job violates queue"));

  const auto nodes = head.reserve(2, 2min);
  EXPECT_TRUE(nodes.wait());
  EXPECT_THAT(nodes.get_hosts(), ElementsAre("node1.1", "node2.1"));
  EXPECT_EQ(ok("faust run --gang 4 --on " + nodes.get_pool() +
               " --shell -- 'echo $FAUST_HOST' | uniq | sort | xargs"),
            "node1.1 node2.1");
  eventually("the wait to be posted",
             [&] { return head.get_state().queues.at(0).wait.has_value(); });
  const auto queue = head.get_state().queues.at(0);
  EXPECT_EQ(std::tuple(queue.name, queue.nodes_total, queue.nodes_down),
            std::tuple("cluster", 3, 1));
  EXPECT_LT(jobs.get_resmon().get("node1.1").time_left.value(), 114);

  nodes.release();
  EXPECT_EQ(nodes.get_state(), reservation::state::ended);
  eventually("its job to end", [&] { return ok("qselect").empty(); });
}

TEST_F(LongPbsPools, TheBudgetIsNeverExceeded) {
  start_pbs("nodes=4 cores=1");
  ok("faust pool add pbs -t 8s --max-nodes 4 --budget 0.005");
  ok("faust submit -J work --array 1-100 sleep 1");
  eventually("the budget to be spent", [&] { return pool("state") == "spent"; });
  EXPECT_EQ(submissions(), "2");
  EXPECT_LE(std::stod(pool("node_hours")), 0.005);
  EXPECT_THAT(ok("faust why work"), HasSubstr("node hours; add it again with a larger --budget"));
  EXPECT_THAT(sh("faust pool add pbs -t 8s --nodes 1 --budget 0.005").err,
              HasSubstr("reserve less, or raise its --budget"));
}

TEST_F(PbsPools, BadSettingsAreRefusedWithTheWayOut) {
  for (const auto& [arguments, words] : std::initializer_list<std::pair<const char*, const char*>>{
           {"add", "say which batch system"},
           {"add lsf", "use one of slurm, pbs, sge"},
           {"add slurm head", "name the head node with --via"},
           {"add slurm -t 4", "--time-limit"},
           {"add slurm -t 1s", "from 5s"},
           {"add slurm --budget lots", "node hours"},
           {"add slurm --max-nodes 2 --nodes 3", "--max-nodes"},
           {"add slurm --name a/b", "--name"},
           {"add slurm --budget 0", "buys no node"},
           {"add slurm -- --help", "--help"},
           {"add slurm -- -N4", "use --nodes"},
           {"add slurm -- --time=1:00", "use -t"},
           {"add slurm -p a -- --partition b", "keep one"},
           {"add pbs", "does not have all of qsub"},
           {"rm", "say which pools"},
           {"rm pbs", "no pool is named"},
           {"resume pbs", "no pool is named"}}) {
    const auto refused = sh(std::string("faust pool ") + arguments);
    EXPECT_EQ(refused.code, 2) << arguments;
    EXPECT_THAT(refused.err, HasSubstr(words));
  }
  EXPECT_EQ(ok("faust pool ls --json"), "[]");
}

using LongManyNodes = fake_pbs<embedded_workbench>;

// S6
TEST_F(LongManyNodes, TwoHundredAgentsWorkWithThirtyConnections) {
  ::setenv("FAUST_STORE_CONNECTIONS", "30", 1);
  start_pbs("nodes=200 cores=1 memory_mb=100");
  EXPECT_EQ(sql("show max_connections"), "30");
  close_gate();
  ok("faust pool add pbs --nodes 200 -t 10m; faust submit -J work --array 1-1000 --out 'made-{}' "
     "--shell -- 'flock -s gate true; echo >made-{}'");
  eventually("all to be at work", [&] {
    return sql("select count(distinct agent) from faust.span where state = 'running'") == "200";
  });
  open_gate();
  ok("faust wait work");
  EXPECT_EQ(sql("select count(*) from faust.attempt where cause <> 'success'"), "0");
  EXPECT_LE(
      std::stoi(sql("select count(*) from pg_stat_activity where application_name = 'faust'")), 10);
  ok("faust pool rm pbs");
  EXPECT_EQ(ok("qselect"), "");
}

}  // namespace
}  // namespace faust::test
