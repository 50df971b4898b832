#pragma once

#include <vector>

#include "framework/job/selector.hpp"

namespace faust::job {

/// A member's success counts only with its gang's, so what waits for one waits for all. For jobs
/// that are in the store.
selection with_whole_gangs(store::client& store, const selection& parents);

/// For the kinds that do not pair tasks.
store::edge edge_from(const selected& parent, store::job_id child, store::edge_kind kind);

/// The edges by which the rows of `child` wait for `parents`. For edge_kind::each, tasks are paired
/// by index if the parent has all the child's indices, else in order if they are equally many.
std::vector<store::edge> edges_between(const selection& parents, const selection& child,
                                       store::edge_kind kind);

}  // namespace faust::job
