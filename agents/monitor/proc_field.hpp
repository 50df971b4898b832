#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

namespace faust::agent {

/// The number after a label in a file from /proc, or 0.
inline std::int64_t number_in(const std::string& text, std::string_view label) {
  const auto at = text.find(label);
  return at == std::string::npos ? 0 : std::strtoll(&text[at + label.size()], nullptr, 10);
}

/// In bytes.
inline std::int64_t kibibytes_in(const std::string& text, std::string_view label) {
  return number_in(text, label) * 1024;
}

}  // namespace faust::agent
