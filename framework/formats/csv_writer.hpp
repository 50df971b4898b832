#pragma once

#include <string>
#include <vector>

namespace faust::formats {

/// One line of CSV. A cell that a spreadsheet would run as a formula gets an apostrophe in front;
/// plain numbers such as -1.5 stay as they are.
std::string csv_line(const std::vector<std::string>& cells);

}  // namespace faust::formats
