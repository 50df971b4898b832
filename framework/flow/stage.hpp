#pragma once

#include "framework/flow/terms.hpp"

namespace faust::detail {

/// A stage as an application describes it.
struct flow_stage {
  dataflow::stage own;
  std::vector<std::shared_ptr<const flow_stage>> parents = {};
  std::vector<std::string> paths = {};
  std::shared_ptr<const std::vector<std::string>> batches = {};
  std::shared_ptr<call_state> saving = {};  // the call that makes its one path
};

}  // namespace faust::detail

namespace faust::dataflow {

/// Takes snapshots of the stages' files, and starts the driver. `terms` lacks only its stages.
std::shared_ptr<detail::call_state> submit(const job::service& runs_on,
                                           const job::description& attributes,
                                           const detail::flow_stage& last, flow_terms terms);

/// With a new folder. Throws invalid_input for options that are out of range.
flow_terms terms_for(const flow_options& options);

/// Refuses a target that is taken or may not be written. With none, it is the flow's own.
void aim_at(flow_terms& terms, const std::string& target);

}  // namespace faust::dataflow
