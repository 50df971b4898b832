#pragma once

#include "framework/flow/terms.hpp"

namespace faust::dataflow {

/// A step that passes its records through shell code, as lines, by Hadoop Streaming's conventions:
/// a line's key is what comes before its first tab. `role` is for messages.
step_call piped_through(const std::string& role, const std::string& code);

}  // namespace faust::dataflow
