#pragma once

#include "cli/json_output.hpp"

// What `show` says of functions.
namespace faust::cli {

/// What these tasks have started or join, and so on down, as lines of a drawing. A large tree is
/// cut short, from its leaves up.
std::vector<std::vector<std::string>> tree_lines(store::client& store, const job::selection& tasks);
/// The same, with `children` in each node.
json tree_json(store::client& store, const job::selection& tasks);

/// Of a function's job or task that is done, unless it is large.
std::optional<json> result_of(store::client& store, const job::selection& tasks);

}  // namespace faust::cli
