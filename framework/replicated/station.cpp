#include "framework/replicated/station.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "framework/data/file_names.hpp"

namespace faust::replicated {
namespace {

// How much of the path the pattern stands for, if any.
std::size_t matched_part(const std::string& pattern, const std::string& path) {
  std::size_t end = 0;
  for (const char c : pattern) {
    if (c == '/' && end != std::string::npos) end = path.find('/', end + 1);
  }
  end = std::min(end, path.size());
  return ::fnmatch(pattern.c_str(), path.substr(0, end).c_str(), FNM_PATHNAME | FNM_PERIOD) == 0
             ? end
             : 0;
}

}  // namespace

std::vector<std::pair<std::string, store::stored_file>> matches_of(const station& at,
                                                                   const std::string& pattern) {
  const bool is_glob = data::has_wildcards(pattern) && !at.names().absent({pattern}).empty();
  const auto top =
      is_glob ? pattern.substr(
                    0, std::max<std::size_t>(pattern.rfind('/', pattern.find_first_of("*?[")), 1))
              : pattern;
  std::vector<std::pair<std::string, store::stored_file>> found;
  for (auto& file :
       at.names().list(top, store::depth::below,
                       is_glob ? pattern.substr(0, pattern.find_first_of("*?[\\")) : "")) {
    const auto end = is_glob ? matched_part(pattern, file.path) : pattern.size();
    if (end == 0 || file.path == "/" || (top == "/" && data::is_in_flow_folder(file.path)))
      continue;
    auto name = file.path.substr(file.path.rfind('/', end - 1) + 1);
    found.emplace_back(std::move(name), std::move(file));
  }
  if (found.empty() && is_glob)
    throw not_found("nothing matches fs:" + pattern + "; `faust fs ls " + top +
                    "` shows what there is");
  return found;
}

}  // namespace faust::replicated
