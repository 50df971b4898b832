#pragma once

#include "framework/formats/table.hpp"

namespace faust::formats {

/// Reads normalised CSV text as spreadsheets save it: any of `,` `;` tab and `|`, quoted line
/// breaks, blank rows, and a title above the header. The columns that the command names, `wanted`,
/// help to find the header and the separator. `name` is for messages.
table table_of_csv(std::string_view text, const std::string& name,
                   const std::vector<std::string>& wanted);

}  // namespace faust::formats
