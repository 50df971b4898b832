#pragma once

#include <string>
#include <vector>

// DAGMan's rescue files, which lie beside a DAG's own and name the nodes that are done.
namespace faust::condor {

/// Empty if there is none.
std::string newest_rescue_file(const std::string& dag_file);
/// Returns the new file's path.
std::string write_rescue_file(const std::string& dag_file, const std::vector<std::string>& done);
/// Gives each the ending .old, so that the DAG's next run starts anew.
void retire_rescue_files(const std::string& dag_file);

}  // namespace faust::condor
