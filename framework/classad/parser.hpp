#pragma once

#include "framework/classad/classad.hpp"

namespace faust::classad {

expression parse_expression(std::string_view text, int deepest_nesting);
ad parse_ad(std::string_view text);

}  // namespace faust::classad
