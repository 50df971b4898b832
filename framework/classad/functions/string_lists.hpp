#pragma once

#include "framework/classad/functions.hpp"

namespace faust::classad {

inline constexpr std::string_view usual_delimiters = ", ";

/// The pieces between any of the delimiters, without blanks round them, and without empty ones.
std::vector<std::string_view> string_list_items(budget& work, std::string_view list,
                                                std::string_view delimiters);

}  // namespace faust::classad
