#pragma once

#include <functional>
#include <optional>

#include "framework/scheduler/placer.hpp"

namespace faust::scheduler {

/// The longest path from each task to the end, by mean times and this share of mean transfers.
std::vector<double> upward_ranks(const graph& tasks, double transfer_weight = 1);

/// Tasks keep the hosts and the order that they were given, if any were. With `loosened`, those
/// whose data is light choose their hosts anew, and all go by their paths.
std::optional<recipe> last_plan(const graph& tasks, bool loosened = false);
/// The recipe that gives this plan again.
recipe frozen(const plan& made);

/// Makes the recipes one by one, those that matter most first, since a large graph affords few.
/// One that does not apply is empty.
std::vector<std::function<std::optional<recipe>()>> portfolio(const graph& tasks);

}  // namespace faust::scheduler
