#pragma once

#include <filesystem>

#include "framework/flow/records.hpp"

// A shuffle. Each task before it writes sorted runs, with marks. The marks then show where to cut
// the keys into even ranges, and which part of each run a range needs.
namespace faust::dataflow {

using byte_sink = std::function<void(std::string_view)>;

/// Sorts what it is given, and writes a run whenever it holds `memory` bytes. Equal keys keep their
/// order.
class run_writer final : public record_sink {
 public:
  /// With `are_numbered`, there is also a mark wherever a key's first two bytes change.
  run_writer(byte_sink out, std::int64_t memory, mark_count marks, bool are_numbered);

  void push(const flow_record& record) override;
  void finish() override;
  std::vector<run> take_runs() { return std::move(runs_); }

 private:
  struct entry {
    std::uint64_t prefix;
    std::uint32_t start;
    std::uint32_t size;
  };
  using entries = std::vector<entry>::iterator;

  [[nodiscard]] std::string_view key_of(const entry& one) const;
  void sort(entries first, entries end, std::size_t depth);

  byte_sink out_;
  std::size_t memory_;
  mark_count marks_;
  bool are_numbered_;
  std::string bytes_;
  std::vector<entry> entries_;
  std::vector<run> runs_;
  std::int64_t written_ = 0;
};

/// So many ranges, in order, that have all keys and about equal bytes of the runs.
std::vector<key_range> even_ranges(const std::vector<const run*>& runs, std::int64_t count);
std::vector<key_range> numbered_ranges(int count);
/// The bytes of the run that have all its keys of the range, and few others.
std::pair<std::int64_t, std::int64_t> part_for(const run& records, const key_range& keys);

/// Opens the n-th run, to be read so many bytes at a time.
using run_opener = std::function<byte_source(std::size_t n, std::int64_t step)>;

struct merge_room {
  std::int64_t memory = 0;
  std::int64_t largest_record = 0;
  std::filesystem::path scratch;
};

/// Pushes the records of the range in order; of equal keys, those of an earlier run first. Runs
/// that are too many for the memory are merged in passes, through files in `scratch`.
void merge_runs(std::size_t count, const run_opener& open, const key_range& keys,
                const merge_room& room, record_sink& sink);

}  // namespace faust::dataflow
