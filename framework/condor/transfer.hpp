#pragma once

#include "advert/submission.hpp"
#include "framework/condor/settings.hpp"

// The names that HTCondor's file transfer gives to files, on their way to a sandbox and back.
namespace faust::condor {

/// Lists, as they are now, the files that the row's tasks get if they run in a sandbox. Throws
/// invalid_input if one is missing, unless the task may well run in its own folder.
void list_inputs(store::new_job& row, const store::parameter_table& cells);

struct destination {
  std::string folder;
  std::string name;  // below it
};

/// Nothing if the submit file does not ask for a file of that name.
std::optional<destination> destination_of(const settings& task, const std::string& name);

}  // namespace faust::condor
