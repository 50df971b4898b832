#pragma once

#include "cli/json_output.hpp"
#include "framework/classad/classad.hpp"

namespace faust::cli {

/// {"type", "value"}. The parts of a list or an ad are such pairs too.
json value_json(const classad::value& what);

}  // namespace faust::cli
