#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <fstream>

#include "tests/support/scratch.hpp"
#include "tests/workflow/samples.hpp"

namespace faust::test {
namespace {

std::string gzipped(std::string text) {
  z_stream stream{};
  deflateInit2(&stream, 6, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = text.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string utf16(const std::string& ascii) {
  std::string wide = "\xFF\xFE";
  for (const char c : ascii) wide += {c, '\0'};
  return wide;
}

std::string complaint(const std::string& bytes) {
  return refusal_of([&] { flow_in(bytes); });
}

const std::string two_tasks =
    wfformat(R"({"id": "b", "name": "x", "parents": ["a"], "inputFiles": ["/f", "g", "raw", "g"]},
                {"id": "a", "name": "x", "children": ["b"], "outputFiles": ["/f", "g", "log"]})",
             R"({"id": "/f", "sizeInBytes": 5000000000}, {"id": "g", "sizeInBytes": 7.0},
                {"id": "raw", "sizeInBytes": 100}, {"id": "log", "sizeInBytes": 0})",
             R"({"id": "a", "runtimeInSeconds": 0, "coreCount": null},
                {"id": "b", "runtimeInSeconds": 2.5, "coreCount": 1.5, "memoryInBytes": 1e9})");

TEST(WorkflowReader, AnEdgeCarriesWhatTheParentWritesAndTheChildReads) {
  const auto flow = flow_in(two_tasks);
  EXPECT_THAT(edges_in(flow), ElementsAre("a>b:5000000007"));
  EXPECT_THAT(flow.order, ElementsAre(1, 0));
  EXPECT_EQ(flow.tasks[0], (workflow::task{"b", "x", 2.5, 2, 1'000'000'000, {0, 1, 2}, {}}));
  EXPECT_EQ(flow.tasks[1].cores, 1);
  EXPECT_THAT(flow.notes, IsEmpty());
}

TEST(WorkflowReader, PackingAndEncodingDoNotMatter) {
  std::string with_returns;
  for (const char c : two_tasks) with_returns += c == '\n' ? "\r\n" : std::string(1, c);
  for (const auto& bytes :
       {gzipped(two_tasks), "\xEF\xBB\xBF" + with_returns, gzipped(utf16(with_returns)),
        gzipped(two_tasks.substr(0, 99)) + gzipped(two_tasks.substr(99)) + std::string(9, '\0')}) {
    EXPECT_EQ(flow_in(bytes).tasks, flow_in(two_tasks).tasks);
  }
}

TEST(WorkflowReader, OlderLayoutsAreRead) {
  const auto jobs = flow_in(R"({"schemaVersion": "1.0", "workflow": {"jobs": [
    {"name": "a", "runtime": 3, "memory": 2, "files": [{"name": "f", "size": 9, "link": "output"}]},
    {"name": "b", "runtime": 4, "cores": 2, "parents": ["a"],
     "files": [{"name": "f", "size": 8, "link": "input"}]}]}})");
  EXPECT_THAT(edges_in(jobs), ElementsAre("a>b:9"));
  EXPECT_EQ(jobs.tasks[0].memory, 2000);
  EXPECT_EQ(jobs.tasks[1].cores, 2);
  EXPECT_THAT(jobs.notes, ElementsAre(HasSubstr("taken as bytes")));
  for (const std::string joint : {"", "x_"}) {
    const auto tasks = flow_in(R"({"schemaVersion": "1.4", "workflow": {"tasks": [
      {"name": "x", "id": "1", "runtimeInSeconds": 3},
      {"name": "x", "id": "2", "runtimeInSeconds": 4, "parents": [")" +
                               joint + R"(1"]}]}})");
    EXPECT_THAT(edges_in(tasks), ElementsAre(fmt::format("{0}1>{0}2:0", joint)));
  }
}

TEST(WorkflowReader, WhatIsAssumedGetsANote) {
  const std::string tasks = R"({"id": "a", "outputFiles": ["f"]}, {"id": "b", "inputFiles": ["f"]},
                               {"id": "c"})";
  const auto some = flow_in(wfformat(
      tasks, "", R"({"id": "a", "runtimeInSeconds": 2}, {"id": "c", "runtimeInSeconds": 4})"));
  EXPECT_EQ(some.tasks[1].runtime, 3);
  EXPECT_THAT(some.notes,
              ElementsAre(HasSubstr(R"(for 1 task, such as "b"; the others' mean, 3 s)"),
                          HasSubstr(R"(no size is given for 1 file, such as "f")"),
                          HasSubstr(R"("b" reads "f" from "a", which is not its parent)")));
  const auto none = flow_in(R"({"schemaVersion": "2.0",
                                "workflow": {"specification": {"tasks": [{"id": 7}]}}})");
  EXPECT_EQ(none.tasks[0].runtime, 1);
  EXPECT_THAT(none.notes, ElementsAre(HasSubstr("WfFormat 2.0"), HasSubstr("workflow.execution")));
}

TEST(WorkflowReader, MistakesAreNamedWithTheirPlace) {
  const std::string stem(90, 'x');
  const auto run = [](const std::string& fields) {
    return wfformat(R"({"id": "a"})", "", R"({"id": "a", )" + fields + "}");
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {wfformat(R"({"id": "align"}, {"id": "b", "parents": ["algin"]})"),
       R"(w.json: task "b": unknown parent "algin"; did you mean "align"?)"},
      {wfformat(fmt::format(R"({{"id": "{0}_sort"}}, {{"id": "{0}_map", "children": ["{0}_mop"]}})",
                            stem)),
       "did you mean \"" + stem + "_map\"?"},
      {wfformat(R"({"id": "a1", "name": "cut"}, {"id": "b", "parents": ["cut"]})"),
       R"(write the id, "a1")"},
      {wfformat(R"({"id": "a"}, {"id": "b"}, {"id": "a"})"), R"(number 1 and 3 are both "a")"},
      {wfformat(R"({"id": "z", "parents": ["a"]}, {"id": "a", "children": ["b"]},
                   {"id": "b"}, {"id": "c", "parents": ["b"], "children": ["a"]})"),
       R"(cycle: "a" -> "b" -> "c" -> "a"; remove)"},
      {wfformat(R"({"id": "a", "parents": ["a"]})"), R"(cycle: "a" -> "a";)"},
      {wfformat(R"({"id": "a"}, {"name": "b"})"), R"(task number 2: it has no "id")"},
      {wfformat(R"({"id": "a", "parents": "b"})"), R"("parents" is "b"; write a list)"},
      {wfformat(R"({"id": "a", "parent": []})"), R"(did you mean "parents"?)"},
      {wfformat(R"("a")"), "task number 1: it is \"a\"; write an object"},
      {run(R"("runtimeInSeconds": -1)"), R"(task "a": "runtimeInSeconds" is -1; write a number)"},
      {run(R"("runtimeInSeconds": "3s")"), "with no quotes or unit"},
      {run(R"("runtimeInSeconds": 1e999)"), "w.json:1: this is not valid JSON"},
      {run(R"("coreCount": 1, "coreCount": 2)"), R"("coreCount" is given twice)"},
      {run(R"("coreCount": 1}, {"id": "a")"), "in workflow.execution twice"},
      {run(R"("coreCount": 1}, {"id": "A")"), "that the specification lacks"},
      {wfformat(R"({"id": "a"})",
                R"({"id": "f", "sizeInBytes": 1}, {"id": "f", "sizeInBytes": 2})"),
       R"(file "f": it is listed with 1 and with 2 bytes)"},
      {R"({"workflow": {"jobs": [{"name": "a", "files": [{"name": "f", "link": "in"}]}]}})",
       R"(task "a": file "f": "link" is "in")"},
      {"{\n\"a\": 1,\n}\n", "w.json:3: this is not valid JSON at `}`"},
      {two_tasks.substr(0, 200), "w.json:2: the JSON ends before it is complete"},
      {"{}", "there are no tasks"},
      {" \n", "the file is empty"},
      {"BZh91AY", "packed with bzip2"},
      {gzipped(two_tasks).substr(0, 100), "cut short"},
      {gzipped(two_tasks).replace(50, 4, "oops"), "damaged"},
      {std::string(1'000'000, '['), "nested deeper than the limit of 100"}};
  for (const auto& [bytes, expected] : cases) EXPECT_THAT(complaint(bytes), HasSubstr(expected));
}

TEST(WorkflowReader, AGzipBombIsRefused) {
  std::string text = two_tasks;
  while (text.size() < 1 << 20) text += text;
  const auto member = gzipped(text);
  std::string bomb;
  for (int n = 0; n < 600; ++n) bomb += member;
  EXPECT_THAT(complaint(bomb), HasSubstr("unpacks to more than the limit of 512 MiB"));
}

TEST(WorkflowReader, LikeTasksAreOfOneKind) {
  for (const auto& [name, kind] :
       std::vector<std::pair<std::string, std::string>>{{"mProject_ID0000004", "mProject"},
                                                        {"bowtie2_ID07", "bowtie2"},
                                                        {"cut-3-12", "cut"},
                                                        {"map_map_lane_7_ID01", "map"},
                                                        {"RNA.ALIGN.SORT", "SORT"},
                                                        {"42", "42"}}) {
    workflow::task one;
    one.name = name;
    EXPECT_EQ(kind_of(one), kind);
  }
}

using WorkflowFiles = scratch_test;

TEST_F(WorkflowFiles, AreToldByContent) {
  for (const auto& bytes : {two_tasks, gzipped(two_tasks), utf16("\n " + two_tasks)}) {
    EXPECT_TRUE(workflow::is_workflow_file(write("file.sub", bytes)));
    EXPECT_EQ(workflow::read_workflow(folder() / "file.sub").tasks.size(), 2);
  }
  for (const char* text : {"", "JOB a a.sub\n", "{ echo; }"})
    EXPECT_FALSE(workflow::is_workflow_file(write("file.json", text)));
  EXPECT_FALSE(workflow::is_workflow_file(folder()));
  EXPECT_THAT(refusal_of([&] { workflow::read_workflow(folder()); }), HasSubstr("Is a directory"));
}

TEST(WorkflowReader, RecordedWorkflowsHaveTheirPublishedFigures) {
  const char* shared = std::getenv("FAUST_SHARED");
  if (shared == nullptr) GTEST_SKIP() << "FAUST_SHARED is not set";
  const auto folder = std::filesystem::path(shared) / "conformance/workflows";
  const auto index = nlohmann::json::parse(std::ifstream(folder / "index.json"));
  for (const auto& [name, expected] : index.items()) {
    SCOPED_TRACE(name);
    const auto flow = workflow::read_workflow(folder / name);
    EXPECT_EQ(flow.tasks.size(), expected["tasks"]);
    EXPECT_EQ(flow.edges.size(), expected["edges"]);
    EXPECT_EQ(flow.files.size(), expected["files"]);
    EXPECT_THAT(flow.notes, IsEmpty());
    std::vector<double> ends(flow.tasks.size());
    double total = 0;
    for (const int task : flow.order) {
      for (const auto& edge : flow.edges) {
        if (edge.child == task) ends[task] = std::max(ends[task], ends[edge.parent]);
      }
      ends[task] += flow.tasks[task].runtime;
      total += flow.tasks[task].runtime;
    }
    EXPECT_NEAR(total, expected["total_runtime_s"], 0.001);
    EXPECT_NEAR(std::ranges::max(ends), expected["critical_path_s"], 0.001);
  }
}

}  // namespace
}  // namespace faust::test
