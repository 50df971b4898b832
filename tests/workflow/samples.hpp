#pragma once

#include <nlohmann/json.hpp>

#include "framework/workflow/workflow.hpp"
#include "tests/support/expectations.hpp"

namespace faust::test {

inline std::string wfformat(const std::string& tasks, const std::string& files = "",
                            const std::string& runs = "") {
  return R"({"workflow": {"specification": {"tasks": [)" + tasks + R"(], "files": [)" + files +
         R"(]}, "execution": {"tasks": [)" + runs + "]}}}";
}

inline workflow::workflow flow_in(std::string bytes) {
  return workflow::parse_workflow(std::move(bytes), "w.json");
}

/// "parent>child:bytes" for each edge.
inline std::vector<std::string> edges_in(const workflow::workflow& flow) {
  std::vector<std::string> all;
  all.reserve(flow.edges.size());
  for (const auto& each : flow.edges) {
    all.push_back(flow.tasks[each.parent].id + ">" + flow.tasks[each.child].id + ":" +
                  std::to_string(each.bytes));
  }
  return all;
}

}  // namespace faust::test
