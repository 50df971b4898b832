#include <algorithm>
#include <numeric>
#include <random>

#include "tests/workflow/samples.hpp"

namespace faust::test {
namespace {

using nlohmann::json;

/// A random graph, listed in any order, with each edge said by the parent, the child or both.
struct sample {
  std::mt19937 random;
  std::vector<json> tasks;
  std::vector<std::string> edges;
  std::string text;

  explicit sample(unsigned seed) : random(seed), tasks(1 + below(8)) {
    constexpr int file_count = 6;
    json files;
    json runs;
    for (int n = 0; n < file_count; ++n) files.push_back({{"id", n}, {"sizeInBytes", 1 << n}});
    // Each file's size is its bit, so a set of files is its size.
    std::vector<int> writes;
    for (int child = 0; child < std::ssize(tasks); ++child) {
      const int reads = below(1 << file_count);
      writes.push_back(below(1 << file_count));
      tasks[child]["id"] = id_of(child);
      runs.push_back({{"id", id_of(child)}, {"runtimeInSeconds", child}});
      for (int n = 0; n < file_count; ++n) {
        if ((reads >> n & 1) != 0) tasks[child]["inputFiles"].push_back(n);
        if ((writes[child] >> n & 1) != 0) tasks[child]["outputFiles"].push_back(n);
      }
      for (int parent = 0; parent < child; ++parent)
        maybe_join(parent, child, writes[parent] & reads);
    }
    std::ranges::shuffle(tasks, random);
    json whole;
    whole["workflow"]["specification"] = {{"tasks", tasks}, {"files", files}};
    whole["workflow"]["execution"]["tasks"] = runs;
    text = whole.dump();
  }

  int below(std::size_t end) { return static_cast<int>(random() % end); }
  static std::string id_of(int task) { return std::to_string(task) + "\"é\n"; }

  void maybe_join(int parent, int child, int bytes) {
    const int said_by = below(6);
    if (said_by > 2) return;
    if (said_by != 0) tasks[parent]["children"].push_back(id_of(child));
    if (said_by != 1) tasks[child]["parents"].push_back(id_of(parent));
    edges.push_back(id_of(parent) + ">" + id_of(child) + ":" + std::to_string(bytes));
  }
};

void expect_sorted(const workflow::workflow& flow) {
  std::vector<int> all(flow.tasks.size());
  std::iota(all.begin(), all.end(), 0);
  ASSERT_TRUE(std::ranges::is_permutation(flow.order, all));
  for (const auto& each : flow.edges)
    EXPECT_TRUE(std::ranges::find(flow.order, each.parent) <
                std::ranges::find(flow.order, each.child));
}

TEST(WorkflowProperties, AnyGraphIsReadBack) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    const sample given(seed);
    SCOPED_TRACE(given.text);
    const auto flow = flow_in(given.text);
    EXPECT_TRUE(std::ranges::is_permutation(edges_in(flow), given.edges));
    for (const auto& task : flow.tasks) EXPECT_EQ(task.runtime, std::stoi(task.id));
    expect_sorted(flow);
  }
}

TEST(WorkflowProperties, ADamagedFileIsRefusedByNameOrGivesASoundGraph) {
  const std::vector<std::string> debris{"",  "0", "1", "-", "\"",   "[",
                                        "]", "{", "}", ",", "\xFF", "e99"};
  for (unsigned seed = 0; seed < 60; ++seed) {
    sample given(seed);
    for (int round = 0; round < 10; ++round) {
      auto text = given.text;
      const auto place = given.below(text.size());
      const auto length = given.below(3);
      text.replace(place, length, debris[given.below(debris.size())]);
      SCOPED_TRACE(text);
      const auto outcome = refusal_of([&] { expect_sorted(flow_in(text)); });
      EXPECT_TRUE(outcome == "(accepted)" || outcome.starts_with("w.json:")) << outcome;
    }
  }
}

}  // namespace
}  // namespace faust::test
