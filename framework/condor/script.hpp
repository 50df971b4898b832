#pragma once

#include <functional>

#include "framework/condor/dag.hpp"

namespace faust::condor {

/// Gives the value of a word such as `$retry`, in lower case, if it is a macro.
using script_macros = std::function<std::optional<std::string>(const std::string&)>;

/// Runs a PRE or POST script in the folder, to its end. Returns its exit code, or minus the signal
/// that killed it. Throws error if it cannot start.
int run_script(const script& one, const std::string& folder, const script_macros& macro);

}  // namespace faust::condor
