#pragma once

#include <span>
#include <string_view>

namespace faust::hostfiles {

struct built_in {
  std::string_view file;
  std::string_view text;

  [[nodiscard]] std::string_view name() const { return file.substr(0, file.rfind('.')); }
};

std::span<const built_in> repository();

}  // namespace faust::hostfiles
