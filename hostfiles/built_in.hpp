#pragma once

#include <span>
#include <string_view>

namespace faust::hostfiles {

struct built_in {
  std::string_view name;
  std::string_view text;
};

/// The files in repository/.
std::span<const built_in> built_ins();

}  // namespace faust::hostfiles
