#include "framework/workflow/workflow.hpp"

#include <algorithm>

#include "framework/formats/text.hpp"
#include "framework/formats/text_file.hpp"
#include "framework/workflow/draft.hpp"
#include "framework/workflow/packed_text.hpp"

namespace faust::workflow {

workflow read_workflow(const std::string& path) {
  return parse_workflow(read_bytes(path),
                        path == "-" ? "standard input" : formats::printable(path));
}

workflow parse_workflow(std::string bytes, const std::string& name) {
  auto said = read_wfformat(text_in(std::move(bytes), name), name);
  return linked(std::move(said), name);
}

bool is_workflow_file(const std::string& path) noexcept {
  const auto start = formats::squeezed_start(path);
  return is_gzip(start) || start == "{" || start.starts_with("{\"") || start.starts_with("{}");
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
