#pragma once

#include "framework/flow/terms.hpp"

namespace faust::dataflow {

struct streaming_command {
  std::string role;  // for messages
  std::string code;
  /// The files that it finds in its folder: their names, and where the submitter has them.
  std::vector<std::pair<std::string, std::string>> files;
  std::string home;  // the submitter's folder
  FAUST_FIELDS(role, code, files, home);
};

/// A step that passes its records through shell code, as lines, by Hadoop Streaming's conventions:
/// a line's key is what comes before its first tab.
step_call piped_through(const streaming_command& command);

}  // namespace faust::dataflow
