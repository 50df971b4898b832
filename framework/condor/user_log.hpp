#pragma once

#include "framework/condor/settings.hpp"

// The events of a submit file's `log`, in HTCondor's format. Times are seconds since 1970.
namespace faust::condor {

std::string submitted_event(const settings& task, double moment);
std::string executing_event(const settings& task, const std::string& host, double moment);
/// Terminated, evicted, held or aborted, as the attempt counts.
std::string ended_event(const settings& task, const store::outcome& result, double moment);

/// In one write, so that jobs may share a log. A log that cannot be written holds up no job.
void append_events(const std::string& log, const std::string& events);

double wall_clock();

}  // namespace faust::condor
