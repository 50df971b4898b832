#pragma once

#include "framework/classad/node.hpp"

namespace faust::classad {

/// A boolean, undefined, or an error.
value as_condition(const value& operand);

value apply(operation prefix, const value& operand);
/// Whether the right operand cannot matter, and so must not be evaluated.
bool decides_alone(operation infix, const value& left);
value apply(operation infix, const value& left, const value& right);

}  // namespace faust::classad
