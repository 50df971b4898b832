#include "framework/planning/matching.hpp"

#include "tests/support/local_hosts.hpp"

namespace faust::test {
namespace {

using Matching = local_hosts;

TEST(MachineAd, HasHTCondorsNamesAndUnitsAndTheHostFilesValuesByTheirLook) {
  const auto machine = planning::machine_ad({"node",
                                             "up",
                                             {8, std::int64_t{32} << 30U, 2, {{"licences", 3}}},
                                             "campus",
                                             "node.example",
                                             "",
                                             {{"architecture", "x86_64"},
                                              {"system", "debian"},
                                              {"system_version", "12"},
                                              {"attribute.HasMatlab", "TRUE"},
                                              {"attribute.Rack", "7"},
                                              {"attribute.Cuda", "12.2.1"},
                                              {"attribute.Gpu", "a100"},
                                              {"attribute.Tag", "2024-01"},
                                              {"attribute.Groups", R"({"a", "b"})"}},
                                             {{"load", "0.25"},
                                              {"directory.agent.space_total", "4096"},
                                              {"directory.agent.space_used", "1024"}}});
  for (const char* clause :
       {"Cpus == 8", "Memory == 32768", "GPUs == 2", "Disk == 3", "LoadAvg == 0.25",
        "licences == 3", R"(Arch =?= "X86_64" && OpSys =?= "LINUX" && OpSysAndVer =?= "Debian12")",
        R"(Machine == "node")", "HasMatlab =?= true", "Rack =?= 7",
        R"(Cuda == "12.2.1" && Gpu == "a100" && Tag == "2024-01")", R"(member("b", Groups))"})
    EXPECT_TRUE(classad::evaluate(classad::expression::parse(clause), {}, machine).is_true())
        << clause;
}

TEST_F(Matching, RequirementsAndRanksOfJobsAndHostsDecideWhereTasksRun) {
  bring_up(R"(<host name="plain" cores="2" memory="1GB"/>
              <host name="big" cores="2" memory="2GB"><attribute name="HasMatlab" value="true"/></host>
              <host name="private" cores="1" memory="3GB" requirements='Project == "alpha"' rank="Urgency"/>)");
  const auto hosts_of = [&](const std::string& options) {
    return ok("faust run " + options + " -- printenv FAUST_HOST | sort -u | xargs");
  };
  EXPECT_EQ(hosts_of("--array 1-40 --requirements 'HasMatlab && Cpus > 1'"), "big");
  EXPECT_EQ(hosts_of("--array 1-40 --requirements 'HasMatlab =!= true'"), "plain");
  EXPECT_EQ(hosts_of("--rank Memory"), "big");
  EXPECT_EQ(hosts_of("--rank=-Memory"), "plain");
  EXPECT_EQ(hosts_of(R"(--rank Memory --attribute 'Project="alpha"')"), "private");
  EXPECT_EQ(hosts_of("--gang 2 --rank Memory"), "big");
  EXPECT_LE(std::stoi(sql("select count(*) from faust.match")), 3 * 5);

  close_gate();
  ok(R"(alpha() { faust submit --on private --attribute 'Project="alpha"' "$@"; }
        alpha -J first -- flock -s gate true
        for n in 1 3 2; do alpha --hold -J urgent --attribute Urgency=$n -- sh -c "echo $n >>order"; done)");
  await_state("first", "running");
  ok("faust release urgent");
  open_gate();
  EXPECT_EQ(ok("faust wait -q urgent; xargs <order"), "3 2 1");
}

// B1
TEST_F(Matching, B1_WhySaysWhichClauseRulesOutWhichHostsAndAnEditMendsIt) {
  bring_up(
      R"(<host name="small" cores="1" memory="1GB"><attribute name="HasMatlab" value="true"/></host>
              <host name="big" cores="1" memory="2GB"/>
              <host name="private" cores="1" memory="2GB" requirements="RequestCpus > 1">
                <attribute name="HasMatlab" value="true"/></host>)");
  ok("faust submit --requirements 'Memory > 1500 && HasMatlab' -- true");
  EXPECT_THAT(
      ok("faust why 1"),
      AllOf(HasSubstr("fits no host"), HasSubstr("`Memory > 1500` rules out small (Memory = 953)"),
            HasSubstr("`HasMatlab` rules out big (HasMatlab is undefined)"),
            HasSubstr(
                "the host's requirement `RequestCpus > 1` rules out private (RequestCpus = 1)")));
  EXPECT_EQ(field_of(ok("faust why 1 --json"), "0/code"), "fits_no_host");
  EXPECT_THAT(ok("faust submit --requirements 'Memroy > 1' -- true; faust why last"),
              HasSubstr(R"(did you mean "Memory")"));
  EXPECT_THAT(ok("faust submit --gang 3 -- true; faust why last"),
              HasSubstr("its gang needs 3 times 1 core at once"));
  EXPECT_EQ(ok("faust run -- echo not held up"), "not held up");
  ok("faust edit 1 --requirements HasMatlab; faust wait 1");
  EXPECT_EQ(shown("1", "host"), "small");
  EXPECT_THAT(ok("faust show 1"), testing::ContainsRegex("requires +HasMatlab"));

  const auto refused = sh("faust submit --requirements 'Memory >' -- true");
  EXPECT_EQ(refused.code, 2);
  EXPECT_THAT(refused.err, AllOf(HasSubstr("--requirements"), HasSubstr("column")));
  write("bad.xml", "<hosts>\n<host name=\"a\" rank=\"(1\"/></hosts>");
  EXPECT_THAT(sh("faust up --hosts bad.xml").err, HasSubstr("bad.xml:2: rank"));
}

}  // namespace
}  // namespace faust::test
