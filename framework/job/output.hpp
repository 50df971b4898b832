#pragma once

#include <functional>
#include <string>
#include <vector>

#include "advert/reader.hpp"
#include "framework/job/selector.hpp"

namespace faust::job {

using byte_sink = std::function<void(std::string_view)>;

struct output_request {
  bool errors = false;
  std::optional<int> attempt;  // else the one under way, or the last
};

/// Visits the streams that are not empty, task after task.
void for_each_stream(
    store::client& store, const selection& tasks, const output_request& request,
    const std::function<void(const selected&, const store::stream_record&)>& visit);

/// Passes on a stream's bytes from `offset`, and moves that along. What the store does not hold is
/// read from the host. If some cannot be had, passes on the rest and says what is missing.
std::optional<std::string> copy_stream(store::client& store, const store::stream_record& stream,
                                       std::int64_t& offset, const byte_sink& sink);

/// All the tasks' output. Returns a line for each part that is missing.
std::vector<std::string> copy_output(store::client& store, const selection& tasks,
                                     const output_request& request, const byte_sink& sink);

}  // namespace faust::job
