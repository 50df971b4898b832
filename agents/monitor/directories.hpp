#pragma once

#include <string>

#include "agents/monitor/readings.hpp"

namespace faust::agent {

/// With a leading ~ as the home folder.
std::string expanded(const std::string& path);

// These never return from a hung mount.

/// Why the folder cannot be entered, as in "does not exist"; empty if it can.
std::string obstacle_at(const std::string& path);
/// mark, space_total and space_used, and quota_total and quota_used if there is a quota.
readings measure_directory(const std::string& path);
/// What the folder is mounted from, if that is a network file system; otherwise empty.
std::string network_source_of(const std::string& path);

}  // namespace faust::agent
