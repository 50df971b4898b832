#pragma once

#include <string>

namespace faust::data {

/// Tells a folder from others of the same path, without writing to it. Empty if it is not there.
std::string mark_of(const std::string& folder);

/// Whether two marks, perhaps taken on different machines, are of one folder.
bool is_same_folder(const std::string& mark, const std::string& other);

/// Whether this process finds the marked folder at that path, and may do there what its marker
/// could.
bool can_work_in(const std::string& folder, const std::string& mark);
/// A guess, for planning: any two network file systems count as one.
bool is_same_file_system(const std::string& mark, const std::string& other);

}  // namespace faust::data
