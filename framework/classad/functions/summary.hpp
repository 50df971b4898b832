#pragma once

#include "framework/classad/functions.hpp"

namespace faust::classad {

enum class summary { sum, average, least, greatest };

/// A real if any of the numbers is, and always for an average. Undefined ones are left out.
value summarise(const call& given, summary wanted, const std::vector<value>& numbers);

}  // namespace faust::classad
