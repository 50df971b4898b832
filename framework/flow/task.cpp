#include <fmt/core.h>

#include "advert/connection.hpp"
#include "framework/data/download.hpp"
#include "framework/flow/runs.hpp"
#include "framework/replicated/draft.hpp"
#include "framework/replicated/own_station.hpp"
#include "framework/replicated/range_reader.hpp"

namespace faust::dataflow {
namespace {

using replicated::range_reader;

struct lost_runs {
  std::int64_t edition;
};

/// Where a task's records go.
class output final : public record_sink {
 public:
  output(const replicated::station& at, const task& own, const stage_terms& terms)
      : kind_(terms.result) {
    if (kind_ == outlet::values) return;
    store::draft_terms file;
    // Two attempts may run at once.
    file.path = fmt::format("{}/{}-{:x}", terms.folder, own.number, file.token);
    file.is_scratch = kind_ == outlet::runs;
    file.replicas = file.is_scratch ? 1 : terms.replicas;
    file_.emplace(at, file);
    if (kind_ == outlet::records) bytes_ = sequence_mark;
    // The rest is for a combiner, or for the merge that feeds it.
    if (kind_ == outlet::runs)
      runs_.emplace([this](std::string_view bytes) { file_->write(bytes); }, terms.memory * 2 / 5,
                    terms.marks, terms.are_numbered);
  }

  void push(const flow_record& record) override {
    constexpr std::size_t step = std::size_t{256} << 10U;
    ++made.records;
    if (runs_) return runs_->push(record);
    kind_ == outlet::text ? bytes_.append(record.key).append(record.value).push_back('\n')
                          : append_record(bytes_, record);
    if (file_ && bytes_.size() >= step) file_->write(bytes_), bytes_.clear();
  }

  void finish() override {
    if (!file_) return made.values.swap(bytes_);
    if (runs_) runs_->finish(), made.runs = runs_->take_runs();
    file_->write(bytes_);
    file_->commit();
    made.edition = file_->edition();
  }

  outcome made;

 private:
  outlet kind_;
  std::optional<replicated::draft> file_;
  std::optional<run_writer> runs_;
  std::string bytes_;
};

void read_text(replicated::chunk_source& chunks, const piece& range, std::int64_t memory,
               record_sink& sink) {
  constexpr std::int64_t step = std::int64_t{1} << 20U;
  range_reader file(chunks, {range.edition, range.start, range.file_size}, range.file);
  // The last line's end may be on another host.
  const auto next = [&] {
    const auto beyond = file.position() - range.end;
    const auto bytes = file.next(std::min(step, beyond < 0 ? -beyond : beyond + 1024));
    if (file.position() == std::ssize(bytes)) check_line_ends(bytes, range.file);
    return bytes;
  };
  read_lines(next, range, memory / 4, sink);
}

void read_sequence(replicated::chunk_source& chunks, const piece& range, record_sink& sink) {
  range_reader file(chunks, {range.edition, 0, range.end}, range.file);
  if (file.next(std::ssize(sequence_mark)) != sequence_mark)
    throw invalid_input(range.file + " is no persisted sequence; read text with flows::text()");
  record_reader records([&] { return file.next(); });
  for (flow_record record; records.next(record);) sink.push(record);
}

void read_runs(replicated::chunk_source& chunks, const task& own, std::int64_t memory,
               record_sink& sink) {
  std::vector<store::edition_range> ranges;
  for (const auto& one : own.pieces) ranges.push_back({one.edition, one.start, one.end});
  auto extents = store::read_extents(*chunks.at().store, ranges);
  const auto open = [&](std::size_t n, std::int64_t step) -> byte_source {
    return [step, edition = ranges[n].edition,
            reader = std::make_shared<range_reader>(chunks, ranges[n], std::move(extents[n]))] {
      try {
        return reader->next(step);
      } catch (const data::no_copy&) {
        throw lost_runs{edition};
      }
    };
  };
  merge_runs(ranges.size(), open, own.keys, {memory / 5, own.largest_record, chunks.at().cache},
             sink);
}

// A crash is retried, perhaps on another host, where an exception would fail the flow.
[[noreturn]] void crash_with(const std::exception& failure) {
  std::fprintf(stderr, "\n%s\n", failure.what());
  std::_Exit(1);
}

}  // namespace

outcome run_task(const task& own, const stage_terms& terms) try {
  const auto at = replicated::own_station();
  // Runs are made again sooner than a host comes back.
  replicated::chunk_source chunks(at, std::chrono::seconds(terms.kind == source::runs ? 0 : 30));
  const detail::flow_context context{terms.memory, own.number,
                                     own.pieces.empty() ? "" : own.pieces[0].file};
  output out(at, own, terms);
  chain steps(terms.steps, out, context);
  if (terms.kind == source::runs) read_runs(chunks, own, terms.memory, steps.first());
  for (const auto& range : own.pieces) {
    if (terms.kind == source::text) read_text(chunks, range, terms.memory, steps.first());
    if (terms.kind == source::records) read_sequence(chunks, range, steps.first());
  }
  flow_record item;
  for (std::string_view batch = own.batch; take_record(batch, item);) steps.first().push(item);
  steps.finish();
  out.made.bytes_read = chunks.bytes_read();
  out.made.bytes_at_hand = chunks.bytes_at_hand();
  return std::move(out.made);
} catch (const lost_runs& lost) {
  outcome none;
  none.lost = lost.edition;
  return none;
} catch (const command_failed& failure) {
  crash_with(failure);
} catch (const store::passing_failure& failure) {
  crash_with(failure);
}

}  // namespace faust::dataflow
