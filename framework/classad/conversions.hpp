#pragma once

#include "framework/classad/classad.hpp"

namespace faust::classad {

/// The number that the text starts with, as C reads it in the C locale.
std::optional<double> leading_number(const std::string& text);

/// As the functions real() and int(). Undefined and error stay as they are.
value to_real(const value& from);
value to_integer(const value& from);
/// Towards zero. An error if 64 bits cannot hold it.
value truncated(double number);

/// As the function string().
std::string to_text(const value& from);

/// "an integer", "undefined": for the reasons of errors.
std::string described(const value& what);

}  // namespace faust::classad
