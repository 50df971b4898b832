#include "hostfiles/host_file.hpp"
#include "tests/workflow/samples.hpp"

namespace faust::test {
namespace {

hostfiles::host_file hosts_in(const std::string& elements) {
  return hostfiles::parse_host_file("<hosts>" + elements + "</hosts>", "h.xml");
}

scheduler::platform two_sites(const std::string& links) {
  return workflow::platform_of(hosts_in(R"(<host name="a" site="x"/><host name="b" site="x"/>
    <host name="c" site="x"/><host name="d" site="y"/>)" +
                                        links));
}

TEST(CostModel, TheMostParticularAndThenTheEarliestLinkCounts) {
  const auto machines = two_sites(R"(<link from="x" to="y" bandwidth="1MB/s" latency="1s"/>
    <link from="y" to="b" bandwidth="3MB/s" latency="2s"/><link from="x" to="d" latency="4s"/>
    <link from="d" to="c" bandwidth="4MB/s" latency="0s"/>)");
  for (const auto& [host, seconds] : {std::pair(0, 16.0), {1, 6.0}, {2, 3.0}}) {
    EXPECT_EQ(machines.between(host, 3).time_for(12'000'000), seconds);
    EXPECT_EQ(machines.between(3, host).time_for(12'000'000), seconds);
  }
  EXPECT_EQ(machines.between(0, 3).time_for(0), 0);
  EXPECT_EQ(machines.between(0, 0).time_for(1'000'000), 0);
  EXPECT_EQ(two_sites("").between(0, 1).bandwidth, 125e6);
  EXPECT_EQ(two_sites("").between(0, 3).bandwidth, 12.5e6);
}

TEST(CostModel, SitesShareALineEachWayAndASiteIsASwitch) {
  for (const auto& machines : {two_sites(""), two_sites(R"(<link from="x" to="y" bandwidth="1MB/s"/>
                                                <link from="x" to="x" bandwidth="9MB/s"/>)")}) {
    const auto line = [&](int from, int to) { return machines.between(from, to).line; };
    EXPECT_EQ(line(0, 3), line(1, 3));
    EXPECT_NE(line(0, 3), line(3, 0));
    EXPECT_EQ(line(0, 2), line(1, 2));
    EXPECT_NE(line(0, 2), line(0, 1));
    EXPECT_NE(line(0, 2), line(3, 2));
  }
}

TEST(CostModel, HostsWithAFileSystemInCommonMoveNothing) {
  const auto machines = workflow::platform_of(hosts_in(R"(
    <host name="a"><directory name="d" path="/d" shared="nfs"/><directory name="t" path="/t"/></host>
    <host name="b"><directory name="e" path="/e" shared="nfs"/></host>
    <host name="c"><directory name="t" path="/t"/></host>)"));
  EXPECT_EQ(machines.between(0, 1).time_for(1000), 0);
  EXPECT_GT(machines.between(0, 2).time_for(1000), 0);
}

TEST(CostModel, MemoryCountsOnlyWhereItIsStated) {
  const auto flow = flow_in(wfformat(R"({"id": "a"})", "", R"({"id": "a", "memoryInBytes": 5e9})"));
  const auto hosts = hosts_in(R"(<host name="a" cores="2" memory="1GB"/><host name="b"/>)");
  const auto asked = problem_of(flow, workflow::platform_of(hosts));
  EXPECT_EQ(asked.tasks[0].needs.memory, 5'000'000'000);
  EXPECT_EQ(asked.machines.hosts[0].has.memory, 1'000'000'000);
  EXPECT_EQ(asked.machines.hosts[1].has.memory, workflow::ample_memory);
  EXPECT_EQ(asked.machines.hosts[1].has.cores, 1);
  EXPECT_THAT(workflow::assumptions_about(hosts),
              ElementsAre(HasSubstr(R"(h.xml:1: no cores are stated for "b", so 1 is taken)")));
}

TEST(CostModel, OnlyTheSameFileTravelsOnce) {
  const auto flow = flow_in(wfformat(
      R"({"id": "p", "children": ["a", "b", "c"], "outputFiles": ["f", "g"]},
         {"id": "a", "inputFiles": ["f"]}, {"id": "b", "inputFiles": ["g"]},
         {"id": "c", "inputFiles": ["f"]})",
      R"({"id": "f", "sizeInBytes": 100}, {"id": "g", "sizeInBytes": 100})"));
  auto machines = two_sites("");
  EXPECT_EQ(bytes_moved(flow, machines, {0, 1, 1, 1}), 200);
  EXPECT_EQ(bytes_moved(flow, machines, {0, 1, 0, 2}), 200);
  EXPECT_EQ(problem_of(flow, machines).edges[1].bytes, 100);
  machines.contended = true;
  const auto edges = problem_of(flow, machines).edges;
  EXPECT_EQ(edges[0].bytes, edges[2].bytes);
  EXPECT_NE(edges[0].bytes, edges[1].bytes);
}

}  // namespace
}  // namespace faust::test
