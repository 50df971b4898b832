#pragma once

#include "framework/classad/classad.hpp"

namespace faust::classad {

enum class dialect {
  /// Easy to read, and parses back to the same.
  exact,
  /// What HTCondor's string() gives, which expressions can observe. It rounds reals to 16 digits,
  /// and gives up soon after the limit for a string.
  htcondor
};

std::string unparsed(const node& part, dialect style);
std::string unparsed(const value& what, dialect style);
std::string unparsed(const ad& attributes, dialect style);

}  // namespace faust::classad
