#include "framework/formats/indices.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <faust/error.hpp>

#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::formats {
namespace {

constexpr std::int64_t most_runs = 100'000;

struct stepped_run : index_run {
  std::int64_t step;
};

stepped_run parse_run(std::string_view text) {
  const auto colon = text.find(':');
  const auto bounds = split(text.substr(0, colon), '-');
  if (bounds.size() > 2 || !is_digits(trimmed(bounds.front())) ||
      !is_digits(trimmed(bounds.back()))) {
    throw invalid_input(in_quotes(text) +
                        " is not a range of indices; write it like 1-100, 0-99:2 or 1,4,10-20");
  }
  const auto first = parse_integer(bounds.front(), 0, largest_index);
  const auto last = parse_integer(bounds.back(), 0, largest_index);
  const auto step =
      colon == std::string_view::npos ? 1 : parse_integer(text.substr(colon + 1), 1, largest_index);
  if (last < first)
    throw invalid_input(
        fmt::format("{} runs backwards; write {}-{}", in_quotes(text), last, first));
  return {{first, last - (last - first) % step}, step};
}

std::vector<index_run> merged(std::vector<index_run> runs) {
  std::sort(runs.begin(), runs.end(),
            [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<index_run> apart;
  for (const auto& run : runs) {
    if (apart.empty() || run.first > apart.back().last + 1) apart.push_back(run);
    apart.back().last = std::max(apart.back().last, run.last);
  }
  return apart;
}

}  // namespace

index_set parse_indices(std::string_view text) {
  index_set indices;
  const auto percent = text.find('%');
  if (percent != std::string_view::npos)
    indices.throttle = parse_integer(text.substr(percent + 1), 1, largest_index);
  const auto pieces = split(text.substr(0, percent), ',');
  for (const auto piece : pieces) {
    const auto run = parse_run(piece);
    if (pieces.size() == 1) indices.step = run.step;
    const auto count = run.step == indices.step ? 1 : (run.last - run.first) / run.step + 1;
    if (std::ssize(indices.runs) + count > most_runs) {
      throw invalid_input(fmt::format(
          "a list of indices may have {} pieces; use fewer, such as one range with no step",
          most_runs));
    }
    if (run.step == indices.step) {
      indices.runs.push_back(run);
    } else {
      for (auto index = run.first; index <= run.last; index += run.step)
        indices.runs.push_back({index, index});
    }
  }
  indices.runs = merged(std::move(indices.runs));
  return indices;
}

std::string format_indices(const index_set& indices) {
  std::vector<std::string> pieces;
  for (const auto& [first, last] : indices.runs) {
    pieces.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return joined(pieces, ",") + (indices.step > 1 ? fmt::format(":{}", indices.step) : "") +
         (indices.throttle > 0 ? fmt::format("%{}", indices.throttle) : "");
}

void append_index(std::vector<index_run>& runs, std::int64_t index) {
  if (runs.empty() || runs.back().last + 1 != index) runs.push_back({index, index});
  runs.back().last = index;
}

}  // namespace faust::formats
