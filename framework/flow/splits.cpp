#include "framework/flow/splits.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "framework/loop/chunker.hpp"
#include "framework/replicated/limits.hpp"

namespace faust::dataflow {
namespace {

using loop::divided_up;

constexpr std::int64_t least_worth_a_task = 1'000'000;
constexpr std::int64_t least_worth_a_host = 100'000;
constexpr std::int64_t most_splits = 100'000;
constexpr std::size_t most_pieces = 1000;
constexpr std::int64_t most_partitions = 1024;

std::vector<piece> pieces_of(const chunked_file& file, std::int64_t size) {
  std::vector<piece> pieces;
  auto edges = file.chunk_starts;
  if (edges.empty()) edges.push_back(0);
  edges.push_back(file.whole.end);
  for (std::size_t n = 1; n < edges.size(); ++n) {
    const auto bytes = edges[n] - edges[n - 1];
    const auto count = divided_up(bytes, size);
    for (std::int64_t part = 0; part < count; ++part) {
      auto& one = pieces.emplace_back(file.whole);
      one.start = edges[n - 1] + bytes * part / count;
      one.end = edges[n - 1] + bytes * (part + 1) / count;
    }
  }
  return pieces;
}

}  // namespace

std::vector<task> splits_of(const std::vector<chunked_file>& files, const stage& reader,
                            std::int64_t split_size, std::int64_t cores) {
  std::int64_t total = 0;
  for (const auto& file : files) total += file.whole.end;
  const auto size = split_size > 0 ? split_size
                                   : std::clamp(total / (4 * cores), least_worth_a_task,
                                                replicated::largest_chunk);
  if (total / size > most_splits) {
    throw invalid_input(fmt::format("a flow may have {} splits; raise its split size to {} bytes",
                                    most_splits, divided_up(total, most_splits)));
  }
  std::vector<task> tasks(1);
  std::int64_t filled = 0;
  for (const auto& file : files) {
    for (auto& next :
         reader.kind == source::text ? pieces_of(file, size) : std::vector{file.whole}) {
      const auto& own = tasks.back().pieces;
      const auto bytes = next.end - next.start;
      const bool may_join = filled + bytes <= size && own.size() < most_pieces &&
                            (split_size > 0 || bytes < least_worth_a_host) &&
                            !(reader.keeps_files_apart && next.start == 0);
      if (!own.empty() && !may_join) tasks.push_back({std::ssize(tasks)}), filled = 0;
      tasks.back().pieces.push_back(std::move(next));
      filled += bytes;
    }
  }
  return tasks;
}

// Each task reads whole blocks of every run, so many runs allow only few tasks.
std::int64_t partitions_for(std::int64_t bytes, std::int64_t runs, std::int64_t cores) {
  constexpr std::int64_t least_part_of_a_run = 128'000;
  constexpr std::int64_t most_parts = 4'000'000;
  const auto wanted = std::max(divided_up(bytes, replicated::largest_chunk),
                               std::min(2 * cores, bytes / least_worth_a_task));
  const auto allowed =
      std::min(bytes / least_part_of_a_run, most_parts) / std::max<std::int64_t>(runs, 1);
  return std::clamp<std::int64_t>(std::min(wanted, allowed), 1, most_partitions);
}

}  // namespace faust::dataflow
