#include "framework/workflow/workflow.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include "framework/formats/text.hpp"
#include "framework/workflow/draft.hpp"
#include "framework/workflow/packed_text.hpp"

namespace faust::workflow {

using namespace std::string_view_literals;

workflow read_workflow(const std::string& path) {
  return parse_workflow(read_bytes(path),
                        path == "-" ? "standard input" : formats::printable(path));
}

workflow parse_workflow(std::string bytes, const std::string& name) {
  auto said = read_wfformat(text_in(std::move(bytes), name), name);
  return linked(std::move(said), name);
}

bool is_workflow_file(const std::string& path) noexcept {
  // Looking into a pipe would take away what it holds.
  std::error_code unknown;
  if (!std::filesystem::is_regular_file(path, unknown)) return false;
  std::array<char, 4096> buffer;
  std::ifstream source(path, std::ios::binary);
  source.read(buffer.data(), buffer.size());
  const std::string_view start(buffer.data(), static_cast<std::size_t>(source.gcount()));
  // Blanks, byte-order marks and the zeros of wide encodings.
  constexpr auto filling = " \t\r\n\0\xEF\xBB\xBF\xFE\xFF"sv;
  const auto first = start.find_first_not_of(filling);
  if (first == std::string_view::npos || start[first] != '{') return is_gzip(start);
  const auto second = start.find_first_not_of(filling, first + 1);
  return second == std::string_view::npos || start[second] == '"' || start[second] == '}';
}

std::string kind_of(const task& one) {
  constexpr std::string_view separators = "_-. ";
  std::string_view kind = one.name;
  // Pegasus may name a task after its program and then after its data, as in "map_map_lane7".
  for (auto end = kind.find('_'); end != std::string_view::npos; end = kind.find('_', end + 1)) {
    if (end > 0 && kind.substr(end + 1).starts_with(kind.substr(0, end + 1)))
      return std::string(kind.substr(0, end));
  }
  for (;;) {
    auto stem = kind.substr(0, kind.find_last_not_of("0123456789") + 1);
    if (stem.size() == kind.size()) break;
    if (stem.ends_with("_ID")) stem.remove_suffix(2);
    // A short number with nothing before it is part of the name, as in "bowtie2".
    const auto end = stem.find_last_not_of(separators) + 1;
    if (end == 0 || (end == stem.size() && kind.size() - end < 2)) break;
    kind = stem.substr(0, end);
  }
  // Nextflow's names are paths, as in "RNASEQ.ALIGN.SORT".
  if (std::ranges::count(kind, '.') > 1 && !kind.ends_with('.'))
    kind.remove_prefix(kind.rfind('.') + 1);
  return std::string(kind);
}

}  // namespace faust::workflow
