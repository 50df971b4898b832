#include "framework/job/dependencies.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace faust::job {
namespace {

using store::edge;
using store::edge_kind;

selection without_gaps(const selection& tasks) {
  selection runs;
  for (const auto& [row, wanted] : tasks) {
    for (const auto& run : row->positions) {
      const store::run both{std::max(run.lo, wanted.lo), std::min(run.hi, wanted.hi)};
      if (both.lo < both.hi) runs.push_back({row, both});
    }
  }
  return runs;
}

std::int64_t first_index(const selected& some) { return some.row->index_at(some.tasks.lo); }
std::int64_t last_index(const selected& some) { return some.row->index_at(some.tasks.hi - 1); }

// Walks the child's tasks in order. `find` moves `parent` on to the partner of the child's next
// task, or returns false.
template <class Find>
std::optional<std::vector<edge>> pair_up(selection parents, const selection& child, bool by_index,
                                         Find find) {
  std::vector<edge> edges;
  auto parent = parents.begin();
  for (selected rest : child) {
    while (rest.tasks.lo < rest.tasks.hi) {
      while (parent != parents.end() && (parent->tasks.lo == parent->tasks.hi ||
                                         (by_index && last_index(*parent) < first_index(rest))))
        ++parent;
      if (parent == parents.end() || !find(*parent, rest)) return std::nullopt;
      const bool in_step = !by_index || parent->row->index_step == rest.row->index_step;
      const auto count =
          in_step ? std::min(parent->tasks.hi - parent->tasks.lo, rest.tasks.hi - rest.tasks.lo)
                  : 1;
      if (edges.size() == 1'000'000) return std::nullopt;
      edges.push_back({{parent->row->id, parent->tasks.lo, parent->tasks.lo + count},
                       rest.row->id,
                       edge_kind::each,
                       rest.tasks.lo - parent->tasks.lo});
      parent->tasks.lo += count;
      rest.tasks.lo += count;
    }
  }
  return edges;
}

std::vector<edge> pair_tasks(const selection& parent, const selection& child) {
  const auto parent_runs = without_gaps(parent);
  const auto child_runs = without_gaps(child);
  auto edges = pair_up(parent_runs, child_runs, true, [](selected& from, const selected& next) {
    const auto distance = first_index(next) - first_index(from);
    from.tasks.lo += distance / from.row->index_step;
    return distance >= 0 && distance % from.row->index_step == 0;
  });
  if (!edges && size_of(parent) == size_of(child)) {
    edges = pair_up(parent_runs, child_runs, false,
                    [](const selected&, const selected&) { return true; });
  }
  if (!edges) {
    throw invalid_input(fmt::format(
        "cannot pair this job's {} tasks (indices {} to {}) with its parent's {} ({} to {}); give "
        "it the same indices, or wait for the whole parent (--after)",
        size_of(child), first_index(child_runs.front()), last_index(child_runs.back()),
        size_of(parent), first_index(parent_runs.front()), last_index(parent_runs.back())));
  }
  return *edges;
}

}  // namespace

selection with_whole_gangs(store::client& store, const selection& parents) {
  selection all;
  for (auto& one : by_job(parents)) {
    if (one[0].row->gang_size > 0)
      one = select(store, std::nullopt, {std::to_string(one[0].row->leader)});
    all.insert(all.end(), one.begin(), one.end());
  }
  return all;
}

edge edge_from(const selected& parent, store::job_id child, edge_kind kind) {
  edge link{parent.range(), child, kind, 0};
  if (parent.is_whole()) link.parent = {parent.row->id, edge::whole_job, parent.row->extent()};
  return link;
}

std::vector<edge> edges_between(const selection& parents, const selection& child, edge_kind kind) {
  std::vector<edge> edges;
  if (kind == edge_kind::each) {
    for (const auto& parent : by_job(parents)) {
      const auto paired = pair_tasks(parent, child);
      edges.insert(edges.end(), paired.begin(), paired.end());
    }
    return edges;
  }
  for (const auto& row : child) {
    for (const auto& parent : parents) edges.push_back(edge_from(parent, row.row->id, kind));
  }
  return edges;
}

}  // namespace faust::job
