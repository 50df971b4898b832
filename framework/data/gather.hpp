#pragma once

#include <sys/stat.h>

#include <ctime>
#include <functional>
#include <string>
#include <vector>

#include "advert/records.hpp"

// From what users name to lists of files. Links to files count as those files.
namespace faust::data {

inline constexpr std::size_t most_files = 100'000;

struct found_file : store::file_entry {
  struct stat status;
};

/// The files and empty folders that a path, a folder or a glob names, by their names in a sandbox,
/// and without digests. Throws invalid_input above `most_files`, and for what cannot be read.
std::vector<found_file> gather(const std::string& folder, const std::string& pattern);

/// The same for one path, which is no glob, as if it were called `name`.
std::vector<found_file> gather_as(const std::string& name, const std::string& path);

/// The files below a folder that changed at or after a time, hidden folders aside. It gives up
/// after looking at ten times `most_files`.
std::vector<found_file> gather_changed(const std::string& folder, std::time_t since,
                                       const std::string& left_out);

/// Changes whenever the file does.
std::string stamp_of(const struct stat& status);

/// Sets the digest and the size. What was read before is remembered; also by later
/// processes, in `memory_folder` if one is given. Throws invalid_input.
void take_digest(found_file& file, const std::string& memory_folder = "");

}  // namespace faust::data
