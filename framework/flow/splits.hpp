#pragma once

#include "framework/flow/terms.hpp"

namespace faust::dataflow {

struct chunked_file {
  piece whole;
  std::vector<std::int64_t> chunk_starts;
};

/// The input of each task, in the files' order. A split stays within one chunk, so that one host
/// has all of it, unless chunks are tiny or smaller than a `split_size` that was given. There is
/// always one.
std::vector<task> splits_of(const std::vector<chunked_file>& files, const stage& reader,
                            std::int64_t split_size, std::int64_t cores);

/// How many tasks are to share a shuffle's bytes.
std::int64_t partitions_for(std::int64_t bytes, std::int64_t runs, std::int64_t cores);

}  // namespace faust::dataflow
