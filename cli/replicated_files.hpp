#pragma once

#include <faust/file_info.hpp>

#include "advert/client.hpp"
#include "cli/command.hpp"

// What the commands on replicated files have in common.
namespace faust::cli {

/// A bare number is bytes.
std::optional<std::int64_t> size_in(const invocation& line, const std::string& name);

/// The path, or what a glob matches; with `and_below`, also all that is in those. Throws not_found.
std::vector<file_info> files_matching(const std::string& pattern, bool and_below);

/// Says so if some of these have fewer copies than were asked for, and why.
void tell_of_missing_copies(const std::vector<file_info>& files);

/// The same for files that are yet to get their chunks.
void tell_if_hosts_are_few(store::client& store, int replicas);

}  // namespace faust::cli
