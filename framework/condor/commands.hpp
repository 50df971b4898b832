#pragma once

#include "framework/condor/macros.hpp"

// HTCondor's submit commands that FAUST does not carry out.
namespace faust::condor {

/// Refuses those that would change a result, and notes those that a user may miss.
void check_commands(const macros& known, notes& noted);
/// After the tasks are described: names that are no command, and that nothing refers to.
void note_unused(const macros& known, notes& noted);

}  // namespace faust::condor
