#include <fmt/core.h>
#include <rapidcheck.h>

#include "advert/process.hpp"
#include "framework/formats/text_file.hpp"
#include "framework/modules/reader.hpp"
#include "tests/support/cluster.hpp"
#include "tests/support/paths.hpp"

namespace faust::test {
namespace {

using Modules = workbench;
using LongModules = cluster;

const std::string two_modules = R"(<?xml version="1.0"?>
<simulation name="coast">
  <module name="sea" program="sh" copies="2" memory="100MB">
    <argument>sea.sh</argument>
    <writes boundary="tide"/> <reads boundary="flow"/>
  </module>
  <module name="river" program="sh" output="river.log">
    <argument>river.sh</argument> <env>DEPTH=3</env>
    <reads boundary="tide"/> <writes boundary="flow"/>
  </module>
  <boundary name="tide"/> <boundary name="flow"/>
</simulation>
)";

modules::simulation parsed(const std::string& text) {
  return modules::parse_simulation(formats::normalised_text(text, "m.xml"), "m.xml",
                                   [](const auto&, const auto&) {});
}

std::string with(std::string text, const std::string& old, const std::string& replacement) {
  return text.replace(text.find(old), old.size(), replacement);
}

TEST(ModulesFile, GivesTheSameHoweverItIsSavedAndNamesTheLineOfAMistake) {
  const auto clean = parsed(two_modules);
  EXPECT_THAT(clean.whole.modules, ElementsAre(modules::module{"sea", 2, {"flow"}, {"tide"}},
                                               modules::module{"river", 1, {"tide"}, {"flow"}}));
  EXPECT_EQ(modules::from_text(to_text(clean.whole, clean.whole.modules[1])).modules[1],
            clean.whole.modules[1]);
  const auto windows = parsed("\xEF\xBB\xBF" + with(with(two_modules, "\n", "\r\n\r\n"),
                                                    "<writes boundary", "<WRITES Boundary"));
  EXPECT_TRUE(windows.whole == clean.whole && windows.jobs == clean.jobs);
  for (const auto& [old, replacement, message] : std::vector<std::array<std::string, 3>>{
           {"copies=", "copys=", R"(m.xml:3: unknown attribute "copys"; did you mean "copies"?)"},
           {"100MB", "100", "m.xml:3: memory: "},
           {R"(<reads boundary="tide")", R"(<reads boundary="tides")",
            R"(m.xml:9: there is no boundary "tides"; did you mean "tide"?)"},
           {R"("river" program="sh")", R"("river")", R"(m.xml:7: <module> has no "program")"},
           {R"("river")", R"("sea")", R"(m.xml:7: there is a module "sea" already)"},
           {R"(name="flow")", R"(name="a b")", R"(m.xml:11: name: "a b" will not do)"},
           {"<boundary", R"(<space shards="2"/><boundary)",
            R"(m.xml:11: only a hosted space has shards)"},
           {"</argument>", "</arg>", "m.xml:4: this is not well-formed"}})
    EXPECT_THAT(refusal_of([&, text = with(two_modules, old, replacement)] { parsed(text); }),
                HasSubstr(message));
}

TEST(ModulesFile, AnyDamageGivesModulesOrAMessageWithAPlace) {
  EXPECT_TRUE(rc::check([](const std::string& junk) {
    auto text = two_modules;
    text.replace(*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, text.size())),
                 *rc::gen::inRange<std::size_t>(0, 30), junk);
    const auto outcome = refusal_of([&] { RC_ASSERT(!parsed(text).jobs.empty()); });
    RC_ASSERT(outcome == "(accepted)" || outcome.starts_with("m.xml"));
  }));
}

TEST_F(Modules, StartAsAGangWithAFreshSpaceAndOnlyTheRightsOfTheirFile) {
  std::filesystem::create_directory("model");
  write("model/coast", two_modules);
  write("model/sea.sh",
        R"(s=job-$FAUST_JOB_ID; faust tuple put $s tide/$FAUST_RANK attempt-$FAUST_ATTEMPT
      for words in "put $s flow 1" "get $s tide/0" "read $s t --prefix" "rm $s"; do faust tuple $words 2>&1; done
      faust tuple read $s flow)");
  write(
      "model/river.sh",
      R"(s=job-$FAUST_JOB_ID; [ $FAUST_ATTEMPT = 2 ] || { faust tuple read $s tide/0; faust tuple read $s tide/1; exit 1; }
      faust tuple get $s tide/0; faust tuple get $s tide/1; faust tuple put $s flow $FAUST_MODULE-$DEPTH)");
  ok("faust up --cores 3");
  EXPECT_EQ(ok("faust run model/coast --dry-run"), "2 x sea: sh sea.sh\n1 x river: sh river.sh");
  EXPECT_THAT(sh("faust run model/coast --array 1-2").err, HasSubstr("cannot go with modules"));
  EXPECT_THAT(sh("faust tuple put job-1 flow 1").err, HasSubstr("for the modules of that job"));
  EXPECT_THAT(ok("faust run model/coast --retries 1"),
              AllOf(HasSubstr(R"(the module "sea" may not write the boundary "flow")"),
                    HasSubstr(R"(the module "sea" may not read the boundary "tide")"),
                    HasSubstr("across boundaries"), HasSubstr("may not dispose"),
                    testing::EndsWith("river-3")));
  EXPECT_EQ(read("model/river.log"), "attempt-2\nattempt-2\n");
  EXPECT_EQ(ok("faust tuple get job-1 flow; faust purge coast >/dev/null; faust tuple ls --json"),
            "river-3\n[]");
}

TEST_F(Modules, InCAndFortranSendDirectlyAndShareAHostedSpace) {
  write("ocean.c", R"(#include <faust/tuple.h>
      #include <stdio.h>
      int main(void) {
        faust_space* space; double heat[3] = {1, 2, 3}, back[4]; size_t size; int copies;
        if (faust_module_space(&space)) return puts(faust_last_error()), 1;
        faust_module_copies("air", &copies);
        faust_put_many(space, "surface", heat, sizeof *heat, 3, NULL, FAUST_STACK, FAUST_FOREVER);
        int small = faust_receive("air", 0, back, 1, &size, FAUST_FOREVER);
        faust_receive("air", 0, back, sizeof back, &size, 0);
        printf("%d %d %zu %g %g %d\n", copies, small == FAUST_TOO_SMALL, size, back[0], back[1],
               faust_receive("air", 0, back, 8, NULL, 0.01) == FAUST_TIMED_OUT);
        printf("%d\n", faust_get(space, "surface", back, 8, NULL, 0, 0) == FAUST_DENIED);
        faust_send("aer", 0, heat, 8); puts(faust_last_error());
        faust_send("air", 1, heat, 8); puts(faust_last_error());
        faust_close(space);
      })");
  ok(fmt::format(R"(sed -n '/^```fortran/,/^```/p' '{0}/docs/modules.md' | grep -v '```' >air.f90
      link="-L{1}/lib -lfaust -Wl,-rpath,{1}/lib"
      cc -std=c99 -Wall -Wextra -Wpedantic -Werror -I'{0}/framework/include' ocean.c -o ocean $link
      gfortran -Wall -Werror air.f90 -o air $link)",
                 source_folder().string(), build_folder().string()));
  write("m.xml", R"(<simulation><space kind="hosted" shards="2"/><boundary name="surface"/>
      <module name="ocean" program="./ocean"><writes boundary="surface"/></module>
      <module name="air" program="./air"><reads boundary="surface"/></module></simulation>)");
  EXPECT_THAT(sh("sed 's|./air|./air 1|' m.xml >slip.xml; faust run slip.xml").err,
              HasSubstr("the module \"air\": there is no program"));
  EXPECT_THAT(sh("./ocean").out, HasSubstr("this program is no module"));
  EXPECT_EQ(ok("faust up --cores 2 >/dev/null; faust run m.xml"),
            "1 1 16 6 4 1\n1\nunknown module \"aer\"; did you mean \"air\"?\n"
            "the module \"air\" has no copy 1; its copies are 0 to 0");
  eventually("its memory to be freed", [&] { return ok("faust tuple ls --json") == "[]"; });
}

TEST_F(LongModules, TheHeatEquationEqualsTheSerialResultOnHostsThatLackTheLibrary) {
  add_host("one");
  add_host("two", {.spaced_home = true, .firewalled = true});
  write("hosts.txt", "one cores=3\ntwo cores=2\n");
  ok(
      fmt::format("faust up --cores 0 --hosts hosts.txt; cp '{}/examples/heat/modules.xml' "
                  "\"$(command -v heat-module)\" .; "
                  "heat --serial serial.txt",
                  source_folder().string()));
  for (const auto* change : {"", "/<space/d"}) {
    ok(fmt::format(
        "sed -i '{}' modules.xml; faust run modules.xml; cmp serial.txt plate.txt; rm plate.txt",
        change));
    EXPECT_EQ(ok(R"(faust export last --json | grep -o '"host":"[a-z]*"' | sort -u | wc -l)"), "2");
  }
}

TEST_F(LongModules, DielsStressTestPassesWith16ShardsAnd256Clients) {
  for (const auto* host : {"a", "b", "c", "d"}) add_host(host);
  write("hosts.txt", "a cores=64\nb cores=64\nc cores=64\nd cores=64\n");
  ok("faust up --cores 0 --hosts hosts.txt; faust tuple create ids --shards 16; cp \"$(command -v "
     "tuple-stress)\" .");
  // Each round is 400,000 reads.
  const int rounds = std::stoi(store::environment_variable("FAUST_STRESS_ROUNDS").value_or("2"));
  const auto reads =
      ok(fmt::format("faust run --gang 256 -- ./tuple-stress ids {} | awk '{{ reads += $1 }} END "
                     "{{ print NR, reads }}'",
                     rounds));
  std::cout << "clients and reads: " << reads << '\n';
  EXPECT_THAT(reads, testing::StartsWith("256 "));
  EXPECT_EQ(field_of(ok("faust tuple ls --json"), "0/tuples"), std::to_string(256 * rounds));
  EXPECT_EQ(sql("select count(distinct agent) from faust.replica"), "4");
}

}  // namespace
}  // namespace faust::test
