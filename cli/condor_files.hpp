#pragma once

#include "cli/command.hpp"
#include "framework/job/session.hpp"

// HTCondor's submit files and DAGs on the command line.
namespace faust::cli {

bool is_condor_file(const std::string& operand);
std::vector<option> condor_options();

/// Checks the file and prints what it would run, with no store.
void preview_condor_file(const invocation& line);
job::selection submit_condor_file(const invocation& line, job::session& session);

/// What an agent starts this program for. framework/condor/step.hpp says more.
exit_code be_step();

}  // namespace faust::cli
