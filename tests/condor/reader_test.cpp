#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "framework/condor/plan.hpp"
#include "framework/condor/quoting.hpp"
#include "framework/formats/text.hpp"
#include "tests/support/expectations.hpp"
#include "tests/support/scratch.hpp"

namespace faust::test {
namespace {

namespace key = condor::key;
using words = std::vector<std::string>;

std::vector<condor::proc> procs_in(const std::string& text, const std::string& folder,
                                   condor::notes& noted) {
  std::vector<condor::proc> all;
  condor::submit_file(text, {std::make_shared<const std::string>("job.sub"), 1}, false)
      .run({folder}, noted, [&](condor::proc one) { all.push_back(std::move(one)); });
  return all;
}

class CondorReader : public scratch_test {
 protected:
  std::vector<condor::proc> procs(const std::string& text) {
    return procs_in("executable = x\n" + text, folder(), noted);
  }

  words arguments(const std::string& text) {
    words all;
    for (const auto& one : procs(text))
      all.push_back(formats::joined(condor::parse_arguments(one.own[key::arguments]), "|"));
    return all;
  }

  std::string refusal(const std::string& text) {
    return refusal_of([&] { procs(text); });
  }

  condor::dag dag(const std::string& text) {
    write("top.dag", text);
    return condor::read_dag(folder(), "top.dag", "", noted);
  }

  std::string dag_refusal(const std::string& text) {
    return refusal_of([&] { dag(text); });
  }

  static words links(const condor::dag& graph) {
    words all;
    for (const auto& [parent, child] : graph.edges)
      all.push_back(graph.nodes[parent].name + ">" + graph.nodes[child].name);
    std::ranges::sort(all);
    return all;
  }

  condor::notes noted;
};

TEST_F(CondorReader, EveryFormOfQueueGivesItsItems) {
  write("rows.txt",
        "\xEF\xBB\xBF"
        "a, 1 2\r\n\r\nb 3\r\n");
  write("d/one.dat", "");
  write("d/two.dat/inside", "");
  EXPECT_THAT(arguments("arguments = $(Process) $(Step)\nqueue 1+1\nqueue"),
              ElementsAre("0|0", "1|1", "2|0"));
  EXPECT_THAT(arguments("arguments = $(Item)\nqueue in (a b,c)"), ElementsAre("a", "b", "c"));
  EXPECT_THAT(arguments("arguments = $(x) $(Row)\nqueue x in [1::2] (a b c d)"),
              ElementsAre("b|1", "d|3"));
  EXPECT_THAT(arguments("arguments = \"$(x) '$(y)'\"\nqueue x,y from rows.txt"),
              ElementsAre("a|1 2", "b|3"));
  EXPECT_THAT(arguments("arguments = $(y)\nqueue x y from (\n p q\n # no\n r s\n)"),
              ElementsAre("q", "s"));
  EXPECT_THAT(arguments("arguments = $(x)\nqueue x from seq 2 |"), ElementsAre("1", "2"));
  EXPECT_THAT(arguments("arguments = $Fn(f)\nqueue f matching files d/*.dat"), ElementsAre("one"));
  EXPECT_THAT(arguments("arguments = $(f)\nqueue f matching dirs d/*"), ElementsAre("d/two.dat/"));
}

TEST_F(CondorReader, MacrosFunctionsConditionsAndIncludesAreExpanded) {
  set_variable("WHO", "me");
  write("common.inc", "n = 6\nif defined n\n  size = big\nelse\n  size = none\nendif\n");
  EXPECT_THAT(
      arguments("include : common.inc\ntwice = $(n) * 2\nl = a,b,c\np = /x/y.tar.gz\n"
                "if version < 8.0\n error : old\nelif $(n) > 5\n more = yes\nendif\n"
                "arguments = $(size) $(more) $INT(twice) $REAL(n,%.1f) $ENV(WHO) $CHOICE(1,l) "
                "$SUBSTR(p,-2) $Fp(p) $Fnx(p) $(no:$(n))\nqueue"),
      ElementsAre("big|yes|12|6.0|me|b|gz|/x/|y.tar.gz|6"));
}

TEST_F(CondorReader, RequestsHaveHTCondorsUnits) {
  const auto needs =
      procs(
          "request_cpus = 2\nrequest_memory = 1.5 GB\nrequest_gpus = 1\nrequest_licence = 3\nqueue")
          .at(0)
          .common.needs;
  EXPECT_EQ(needs, (store::amounts{2, std::int64_t{1536} << 20U, 1, {{"licence", 3}}}));
  EXPECT_EQ(procs("request_memory = 100\nqueue").at(0).common.needs.memory, 100 << 20U);
  EXPECT_THAT(procs("request_disk = 2G\nqueue").at(0).common.requirements,
              HasSubstr("Disk >= 2097152"));
}

TEST_F(CondorReader, AQueueVariableMayBeARequestOrAnAttribute) {
  const auto tasks = procs("request_cpus = Width\nqueue request_licence, MY.Width from (\n3 2\n)");
  EXPECT_EQ(tasks.at(0).common.needs, (store::amounts{2, 0, 0, {{"licence", 3}}}));
  EXPECT_THAT([&] { procs("queue request_cpu in (2)"); },
              testing::ThrowsMessage<invalid_input>(HasSubstr("write request_cpus")));
}

TEST_F(CondorReader, WhatIsNotSupportedIsRefusedByNameAndLineWithTheAlternative) {
  for (const auto& [line, way_out] : std::map<std::string, std::string>{
           {"universe = standard", "checkpoint_exit_code"},
           {"universe = PVM", "parallel"},
           {"universe = globus", "faust pool add"},
           {"universe = vm", "from a script"},
           {"docker_image = debian", "docker run"},
           {"deferral_time = 5", "faust release"},
           {"transfer_input_files = https://example.org/a", "PRE script"}}) {
    EXPECT_THAT(
        refusal(line + "\nqueue"),
        AllOf(HasSubstr("job.sub:2: " + line.substr(0, line.find(' '))), HasSubstr(way_out)));
  }
  procs("reqest_memory = 5\nnotification = always\nqueue");
  EXPECT_THAT(noted.all(),
              testing::UnorderedElementsAre(HasSubstr("job.sub:3: notification is ignored"),
                                            HasSubstr("did you mean \"request_memory\"")));
}

TEST_F(CondorReader, LimitsAreRefusedQuickly) {
  EXPECT_THAT(refusal("queue 1000001"), HasSubstr("1000000"));
  EXPECT_THAT(refusal("a = $(b)\nb = $(a)\narguments = $(a)\nqueue"), HasSubstr("job.sub:4"));
  write("self.inc", "include : self.inc\n");
  EXPECT_THAT(refusal("include : self.inc\nqueue"), HasSubstr("may include itself"));
  EXPECT_THAT(dag_refusal("SPLICE again top.dag"),
              HasSubstr("top.dag:1: SPLICE: top.dag takes in itself"));
}

TEST_F(CondorReader, NestedSplicesAreJoinedByTheirEndsAndHaveTheirOwnCategories) {
  write("in/pair.dag",
        "JOB a a.sub\nJOB b b.sub DIR deep\nPARENT a CHILD b\nCATEGORY a own\nCATEGORY b +all\n"
        "MAXJOBS +all 9\nMAXJOBS own 2\n");
  write("in/two.dag", "SPLICE l pair.dag\nSPLICE r pair.dag\n");
  write("more.dag", "JOB last x.sub\n");
  const auto graph =
      dag("PARENT first CHILD s\nPARENT s CHILD last\nJOB first x.sub\nSPLICE s two.dag DIR in\n"
          "INCLUDE more.dag\nFINAL f x.sub\nMAXJOBS +all 1\nRETRY ALL_NODES 2\nRETRY last 5\n");
  EXPECT_THAT(links(graph), ElementsAre("first>s+l+a", "first>s+r+a", "s+l+a>s+l+b", "s+l+b>last",
                                        "s+r+a>s+r+b", "s+r+b>last"));
  EXPECT_EQ(graph.limits,
            (std::map<std::string, int>{{"+all", 1}, {"s+l+own", 2}, {"s+r+own", 2}}));
  EXPECT_EQ(graph.nodes[2].folder, folder() / "in/deep");
  std::vector<int> retries;
  for (const auto& one : graph.nodes) retries.push_back(one.retries);
  EXPECT_THAT(retries, ElementsAre(2, 0, 0, 0, 0, 5, 0));
}

TEST_F(CondorReader, AFaultInADagIsNamedWithItsLine) {
  const std::string nodes = "JOB a x\nJOB b x\nJOB c x\nJOB tail x\n";
  EXPECT_THAT(dag_refusal(nodes + "PARENT b CHILD c\nPARENT c CHILD a tail\nPARENT a CHILD b"),
              HasSubstr("top.dag:1: these nodes wait for each other: a -> b -> c -> a;"));
  for (const auto& [line, problem] :
       std::map<std::string, std::string>{{"PARENT a CHILD tial", "did you mean \"tail\""},
                                          {"PARENT a b", "write PARENT NODE... CHILD NODE..."},
                                          {"JOB a y", "defined at top.dag:1 already"},
                                          {"VARS a x=1", "not in quotes"},
                                          {"RETRY a many", "not a whole number"},
                                          {"SERVICE s x", "FINAL node"},
                                          {"SCRIPT PRE a", "the program is missing"},
                                          {"PARNET a CHILD b", "did you mean \"parent\""},
                                          {"JOB d {", "never ends"}})
    EXPECT_THAT(dag_refusal(nodes + line), AllOf(HasSubstr("top.dag:5: "), HasSubstr(problem)));
}

TEST_F(CondorReader, ManyParentsOfManyChildrenCostOnlyTheirSum) {
  std::string text;
  std::string link = "PARENT";
  for (int n = 0; n < 2000; ++n) {
    text += fmt::format("JOB n{} x\n", n);
    link += fmt::format("{} n{}", n == 1000 ? " CHILD" : "", n);
  }
  EXPECT_EQ(dag(text + link).edges.size(), 2000);
}

rc::Gen<std::string> text_of(const words& pieces) {
  return rc::gen::map(rc::gen::container<words>(rc::gen::elementOf(pieces)),
                      [](const words& some) { return formats::joined(some, ""); });
}

RC_GTEST_PROP(CondorProperties, QuotedArgumentsReadBackTheSame, ()) {
  const auto given = *rc::gen::container<words>(text_of({"a", " ", "'", "\"", "\\", "\t", "$"}));
  RC_ASSERT(condor::parse_arguments(condor::quote_arguments(given)) == given);
}

RC_GTEST_PROP(CondorProperties, AStepReadsThePlanThatItWasGiven, ()) {
  const auto any = text_of({"a", " ", "'", "\"", "\\", "\n", "\xFF"});
  condor::node_plan plan;
  plan.own.variables = {{"x", *any, *rc::gen::arbitrary<bool>()}};
  plan.own.post = std::make_shared<const condor::script>(condor::script{{"run", *any}, 0, 5});
  plan.own.unless_exit = *rc::gen::inRange(-9, 9);
  const auto read = condor::unpack_node_plan(pack(plan));
  RC_ASSERT(read.own.variables.at(0).value == plan.own.variables[0].value);
  RC_ASSERT(read.own.post->words == plan.own.post->words);
  RC_ASSERT(pack(read) == pack(plan));
}

RC_GTEST_PROP(CondorProperties, AnySubmitTextIsReadOrRefusedWithItsPlace, ()) {
  const auto text = *text_of(
      {"\n",       "\n",   " ",     "a",       " = ",     "$(", "$INT(", ")", "(",
       "\"",       "'",    ",",     "\\",      "2",       "[",  ":",     "]", "\narguments = ",
       "\nqueue ", " in ", "\nif ", "\nendif", "\n+A = ", "@=", "@"});
  condor::notes noted;
  const auto said =
      refusal_of([&] { procs_in("executable = x\n" + text + "\nqueue", "/", noted); });
  RC_ASSERT(said == "(accepted)" || said.starts_with("job.sub:"));
}

RC_GTEST_PROP(CondorProperties, SortedNodesFollowTheirParentsOrTheCycleIsReal, ()) {
  const auto count = *rc::gen::inRange<std::size_t>(1, 12);
  condor::dag graph;
  for (std::size_t n = 0; n < count; ++n) {
    graph.nodes.emplace_back().name = std::string(1, static_cast<char>('a' + n));
    graph.nodes.back().where = {std::make_shared<const std::string>("f"), 1};
  }
  std::set<std::string> given;
  for (auto left = *rc::gen::inRange(0, 12); left > 0; --left) {
    const auto& link = graph.edges.emplace_back(condor::dependency{
        *rc::gen::inRange<std::size_t>(0, count), *rc::gen::inRange<std::size_t>(0, count)});
    given.insert(graph.nodes[link.parent].name + " -> " + graph.nodes[link.child].name);
  }
  if (const auto said = refusal_of([&] { sort_nodes(graph); }); said != "(accepted)") {
    const auto start = said.find("other: ") + 7;
    const auto cycle = said.substr(start, said.find(';') - start);
    RC_ASSERT(cycle.size() > 1U && cycle.front() == cycle.back());
    for (std::size_t at = 0; at + 1 < cycle.size(); at += 5)
      RC_ASSERT(given.contains(cycle.substr(at, 6)));
    return;
  }
  RC_ASSERT(graph.edges.size() == given.size());
  for (const auto& [parent, child] : graph.edges)
    RC_ASSERT(parent < child &&
              given.contains(graph.nodes[parent].name + " -> " + graph.nodes[child].name));
}

}  // namespace
}  // namespace faust::test
