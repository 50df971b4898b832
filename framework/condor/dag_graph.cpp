#include <fmt/core.h>

#include <algorithm>
#include <queue>

#include "framework/condor/dag.hpp"
#include "framework/formats/text.hpp"

namespace faust::condor {
namespace {

// Each node that is left has a parent that is left, so going up must come round.
[[noreturn]] void refuse_cycle(const dag& graph, const std::vector<std::size_t>& unmet) {
  std::vector<std::size_t> parent_of(unmet.size());
  std::size_t at = 0;
  for (const auto& [parent, child] : graph.edges) {
    if (unmet[parent] > 0) parent_of[at = child] = parent;
  }
  for (std::vector<bool> seen(unmet.size()); !seen[at]; at = parent_of[at]) seen[at] = true;
  std::vector<std::size_t> cycle{at};
  while (parent_of[cycle.back()] != at) cycle.push_back(parent_of[cycle.back()]);
  std::ranges::reverse(cycle);
  std::rotate(cycle.begin(), std::ranges::min_element(cycle), cycle.end());
  cycle.push_back(cycle[0]);
  std::string names;
  for (const auto member : cycle) {
    if (!graph.nodes[member].name.starts_with(join_prefix))
      names += (names.empty() ? "" : " -> ") + formats::printable(graph.nodes[member].name);
  }
  graph.nodes[cycle[0]].where.refuse("these nodes wait for each other: " + names +
                                     "; remove one of those links from the PARENT lines");
}

void tidy_edges(dag& graph) {
  std::ranges::sort(graph.edges);
  graph.edges.erase(std::unique(graph.edges.begin(), graph.edges.end()), graph.edges.end());
}

void name_parents(dag& graph) {
  constexpr std::size_t longest = 2000;
  for (const auto& [parent, child] : graph.edges) {
    auto& names = graph.nodes[child].parents;
    if (names.size() < longest) names += (names.empty() ? "" : ",") + graph.nodes[parent].name;
  }
}

std::string dot_name(const std::string& name) {
  std::string quoted = "\"";
  for (const char c : formats::printable(name)) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

}  // namespace

void sort_nodes(dag& graph) {
  tidy_edges(graph);
  const auto count = graph.nodes.size();
  std::vector<std::size_t> unmet(count);
  for (const auto& link : graph.edges) ++unmet[link.child];
  // Otherwise they keep the order of the file, which is the order in which equals start.
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> free;
  for (std::size_t n = 0; n < count; ++n) {
    if (unmet[n] == 0) free.push(graph.nodes[n].is_final ? count + n : n);
  }
  std::vector<std::size_t> places(count);
  std::size_t placed = 0;
  while (!free.empty()) {
    const auto next = free.top() % count;
    free.pop();
    places[next] = placed++;
    for (auto link = std::ranges::lower_bound(graph.edges, dependency{next, 0});
         link != graph.edges.end() && link->parent == next; ++link) {
      if (--unmet[link->child] == 0) free.push(link->child);
    }
  }
  if (placed < count) refuse_cycle(graph, unmet);
  std::vector<node> sorted(count);
  for (std::size_t n = 0; n < count; ++n) sorted[places[n]] = std::move(graph.nodes[n]);
  graph.nodes = std::move(sorted);
  for (auto& link : graph.edges) link = {places[link.parent], places[link.child]};
  tidy_edges(graph);
  name_parents(graph);
}

std::string dot_of(const dag& graph) {
  std::string text = "digraph DAG {\n";
  for (const auto& one : graph.nodes) {
    const auto* shape = one.name.starts_with(join_prefix) ? "point"
                        : one.is_final                    ? "doubleoctagon"
                        : one.is_subdag                   ? "box3d"
                                                          : "ellipse";
    text += fmt::format("  {} [shape={}{}];\n", dot_name(one.name), shape,
                        one.is_done   ? ", style=filled"
                        : one.is_noop ? ", style=dashed"
                                      : "");
  }
  for (const auto& [parent, child] : graph.edges) {
    text += fmt::format("  {} -> {};\n", dot_name(graph.nodes[parent].name),
                        dot_name(graph.nodes[child].name));
  }
  return text + "}\n";
}

}  // namespace faust::condor
