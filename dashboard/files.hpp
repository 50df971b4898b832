#pragma once

#include <span>
#include <string_view>

namespace faust::dashboard {

struct file {
  std::string_view name;
  std::string_view text;
};

std::span<const file> page();
/// Each takes a request's arguments as JSON, reads only the public views, and returns the whole
/// answer.
std::span<const file> queries();

}  // namespace faust::dashboard
