#include "cli/call_tree.hpp"

#include <fmt/core.h>

#include <deque>

#include "advert/calls.hpp"
#include "cli/wording.hpp"
#include "framework/formats/text.hpp"
#include "framework/function/results.hpp"

namespace faust::cli {
namespace {

constexpr int most_drawn = 60;
constexpr int most_in_json = 1000;
constexpr int most_levels = 100;
constexpr int most_branches = 12;
constexpr std::int64_t largest_result = std::int64_t{1} << 20U;

struct node {
  job::selected tasks;
  int depth = 0;
  std::vector<node> children = {};
  std::int64_t left_out = 0;
};

// Calls that went to the store together are drawn apart, if they are few.
void add_children(store::client& store, node& parent, int& budget, int widest) {
  const auto most = parent.depth < most_levels ? std::min(budget, widest) : 0;
  const auto below = store::read_branches(store, parent.tasks.range(), std::max(most, 1));
  parent.left_out = below.total;
  for (const auto& [id, lo, hi] : below.first) {
    const auto rows = job::select_whole(store::find_jobs(store, {{}, id, {}, {}}));
    if (rows.empty() || std::ssize(parent.children) >= most) continue;
    const auto& row = rows[0].row;
    const bool is_apart = row->function && row->function->shape == store::form::calls &&
                          std::ssize(parent.children) + hi - lo <= most;
    for (auto at = lo; at < hi; at = is_apart ? at + 1 : hi)
      parent.children.push_back({{row, {at, is_apart ? at + 1 : hi}}, parent.depth + 1});
    --parent.left_out;
  }
  budget -= static_cast<int>(parent.children.size());
}

node tree_of(store::client& store, const job::selection& tasks, int budget, int widest) {
  node root{tasks.front()};
  if (!root.tasks.row->function) return root;
  for (std::deque unvisited{&root}; !unvisited.empty(); unvisited.pop_front()) {
    add_children(store, *unvisited.front(), budget, widest);
    for (auto& child : unvisited.front()->children) unvisited.push_back(&child);
  }
  return root;
}

std::string state_of(store::client& store, const job::selected& tasks) {
  if (tasks.size() > 1) return counts_text(job::count(store, {tasks}));
  const auto found = store::read_tasks(store, tasks.range(), 1, store::task_filter::all);
  if (found.empty()) return "purged";
  const auto& task = found[0];
  return fmt::format("{}{}{}{}", task.state, task.host.empty() ? "" : " on ", task.host,
                     task.why && task.why != store::cause::success
                         ? ": " + formats::printable(cause_text(*tasks.row, task), 80)
                         : "");
}

void draw(store::client& store, const node& parent, const std::string& margin,
          std::vector<std::vector<std::string>>& lines) {
  for (const auto& child : parent.children) {
    const bool is_last = &child == &parent.children.back() && parent.left_out == 0;
    lines.push_back({margin + (is_last ? "└─ " : "├─ ") + selector_of({child.tasks}),
                     command_of(*child.tasks.row, 40), state_of(store, child.tasks)});
    draw(store, child, margin + (is_last ? "   " : "│  "), lines);
  }
  if (parent.left_out > 0)
    lines.push_back({fmt::format("{}└─ {} more", margin, parent.left_out), "", ""});
}

json children_of(store::client& store, const node& parent) {
  json all = json::array();
  for (const auto& child : parent.children) {
    const auto counts = job::count(store, {child.tasks});
    all.push_back({{"selector", selector_of({child.tasks})},
                   {"function", command_of(*child.tasks.row, 2000)},
                   {"state", job::to_string(job::summary_of(counts))},
                   {"children", children_of(store, child)},
                   {"more_children", child.left_out}});
  }
  return all;
}

}  // namespace

std::vector<std::vector<std::string>> tree_lines(store::client& store,
                                                 const job::selection& tasks) {
  const auto root = tree_of(store, tasks, most_drawn, most_branches);
  if (root.children.empty()) return {};
  std::vector<std::vector<std::string>> lines{
      {selector_of({root.tasks}), command_of(*root.tasks.row, 40), state_of(store, root.tasks)}};
  draw(store, root, "", lines);
  return lines;
}

json tree_json(store::client& store, const job::selection& tasks) {
  return children_of(store, tree_of(store, tasks, most_in_json, most_in_json));
}

std::optional<json> result_of(store::client& store, const job::selection& tasks) {
  const auto& some = tasks.front();
  if (!some.row->function || tasks.size() > 1 || (some.size() > 1 && !some.is_whole()) ||
      job::summary_of(job::count(store, tasks)) != job::state::done)
    return std::nullopt;
  try {
    const function::reference source{some.row->id,
                                     some.is_whole() ? store::edge::whole_job : some.tasks.lo};
    return json_of(function::resolver(store, largest_result).value_of(source));
  } catch (const function::too_large&) {
    return std::nullopt;
  } catch (const not_found&) {
    return std::nullopt;
  }
}

}  // namespace faust::cli
