#pragma once

#include <string>
#include <vector>

#include "advert/stored_files.hpp"

// The chunks of replicated files.
namespace faust::store {

/// Each has a checksum, so that a part of a chunk can be verified.
inline constexpr std::int64_t block_size = 65536;
inline constexpr std::size_t sum_size = 8;
void append_sum(std::string& sums, std::string_view block);

struct edition_range {
  std::int64_t edition = 0;
  std::int64_t start = 0;
  std::int64_t end = 0;
};

/// A chunk in a file or, with no digest, records that were appended.
struct extent {
  std::int64_t start = 0;
  std::int64_t size = 0;
  std::string digest;
  /// Those records; or the sums of the blocks that were asked for, if the chunk has sums.
  std::string data;
};

/// For each range.
std::vector<std::vector<extent>> read_extents(client& store,
                                              const std::vector<edition_range>& ranges);
std::vector<std::vector<std::int64_t>> read_chunk_starts(client& store,
                                                         const std::vector<std::int64_t>& editions);
/// Those that cannot be read now.
std::vector<std::int64_t> lost_editions(client& store, const std::vector<std::int64_t>& editions);
std::vector<std::string> hosts_that_lost(client& store, const std::string& digest);

/// It is in the holder's cache. If it `stays`, that host is the first choice to keep it.
void add_chunk(client& store, const draft_terms& draft, const extent& chunk,
               const std::string& holder, bool stays);

struct draft_progress {
  std::int64_t settled = 0;   // the chunks before it have all the copies that they will get
  std::optional<int> copies;  // the fewest among those that were asked about
  std::string problem;        // of a host that could not take one
};

draft_progress read_progress(client& store, const draft_terms& draft, std::int64_t from,
                             std::int64_t written);

void doubt_copy(client& store, const std::string& digest, const std::string& holder);
void note_cached(client& store, const std::string& holder, const std::string& digest);

struct chunk_duty {
  file_entry chunk;
  bool is_held = false;  // so it is to be checked, not fetched
};

std::vector<chunk_duty> read_chunk_duties(client& store, const std::string& host);
void report_chunk(client& store, const std::string& host, const std::string& digest,
                  const std::optional<std::string>& failure);
/// Some of them, in order.
std::vector<std::string> replicas_on(client& store, const std::string& host,
                                     const std::string& after);

/// Lets a held map go, each task toward the hosts that have the start of its range.
void start_stage(client& store, job_id job, const std::vector<edition_range>& homes);

}  // namespace faust::store
