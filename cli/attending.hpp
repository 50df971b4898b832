#pragma once

#include "cli/command.hpp"
#include "framework/job/output.hpp"
#include "framework/job/progress.hpp"

// Staying with tasks until they end. Each function gives null if the deadline came first.
namespace faust::cli {

store::clock::time_point deadline_of(const invocation& line);

/// Calls `between` after each slice of waiting in which the store was there.
std::optional<job::state> attend(store::client& store, const job::selection& tasks,
                                 store::clock::time_point deadline, std::chrono::milliseconds slice,
                                 const std::function<void()>& between);

/// Shows a bar if `fd` is a terminal, and else a line when something changed, at most every
/// `every`.
std::optional<job::state> show_progress(store::client& store, const job::selection& tasks,
                                        store::clock::time_point deadline, int fd,
                                        std::chrono::milliseconds every);

struct followed_stream {
  bool errors;
  job::byte_sink sink;
};

/// Passes on one task's output as it comes. If the task runs again, so does its output.
std::optional<job::state> follow(store::client& store, const job::selected& task,
                                 store::clock::time_point deadline,
                                 const std::vector<followed_stream>& streams);

/// Says what went wrong, if anything did, and what to do next.
exit_code conclude(store::client& store, const job::selection& tasks,
                   std::optional<job::state> result);

}  // namespace faust::cli
