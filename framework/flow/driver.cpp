#include <fmt/core.h>

#include <algorithm>
#include <faust/attribute.hpp>
#include <numeric>

#include "advert/chunks.hpp"
#include "framework/flow/runs.hpp"
#include "framework/flow/splits.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"
#include "framework/function/local.hpp"
#include "framework/replicated/own_station.hpp"

// A flow's own task. It maps each stage over its splits, and holds no core while it waits. If it
// runs again, it finds its earlier maps, as any function finds its calls.
namespace faust::dataflow {
namespace {

using numbers = std::vector<std::size_t>;

constexpr int most_rounds = 10;

class last_value final : public record_sink {
 public:
  void push(const flow_record& record) override { value.bytes = record.value; }
  encoded_value value;
};

class driver {
 public:
  explicit driver(const flow_terms& terms) : terms_(terms), stages_(terms.stages.size()) {
    if (at_.job != 0 && !function::local::is_in_force())
      at_.names().claim_flow_folder(terms.folder);
  }

  encoded_value run() {
    for (std::size_t s = 0; s < stages_.size(); ++s) {
      auto& own = stages_[s];
      own.tasks = tasks_of(terms_.stages[s]);
      own.outcomes.resize(own.tasks.size());
      numbers all(own.tasks.size());
      std::iota(all.begin(), all.end(), 0);
      compute(s, std::move(all));
    }
    auto result = terms_.result == outlet::values ? gather() : publish();
    if (function::local::is_in_force()) clear_up();
    return result;
  }

 private:
  struct progress {
    std::vector<task> tasks;
    std::vector<outcome> outcomes;
  };

  [[nodiscard]] std::vector<chunked_file> files_of(const stage& reader) const {
    std::vector<chunked_file> files;
    std::vector<std::int64_t> editions;
    for (const auto& [snapshot, origin, is_awaited] : reader.inputs) {
      if (is_awaited && !at_.names().absent({snapshot}).empty())
        at_.names().snapshot(origin.substr(3), snapshot);
      for (const auto& file : at_.names().list(snapshot, store::depth::below)) {
        const auto below = file.path.substr(snapshot.size());
        if (file.is_folder || is_hidden(below)) continue;
        files.push_back({{file.edition, 0, file.size, file.size, origin + below}, {}});
        editions.push_back(file.edition);
      }
    }
    auto starts = store::read_chunk_starts(*at_.store, editions);
    for (std::size_t n = 0; n < files.size(); ++n) files[n].chunk_starts = std::move(starts[n]);
    return files;
  }

  [[nodiscard]] std::vector<task> tasks_of(const stage& own) const {
    std::vector<task> tasks;
    if (own.kind == source::items) {
      for (const auto& batch : own.batches) tasks.push_back({std::ssize(tasks), {}, batch});
      return tasks;
    }
    if (own.kind != source::runs)
      return splits_of(files_of(own), own, terms_.split_size, terms_.cores);
    std::vector<const dataflow::run*> runs;
    std::int64_t bytes = 0;
    for (const auto parent : own.parents) {
      for (const auto& made : stages_[parent].outcomes) {
        for (const auto& one : made.runs) runs.push_back(&one);
        bytes += made.runs.empty() ? 0 : made.runs.back().end;
      }
    }
    const auto count =
        own.partitions > 0 ? own.partitions : partitions_for(bytes, std::ssize(runs), terms_.cores);
    for (auto& keys : own.are_numbered ? numbered_ranges(own.partitions) : even_ranges(runs, count))
      tasks.push_back({std::ssize(tasks), {}, {}, std::move(keys)});
    return tasks;
  }

  // Runs that were made again are in other files, so this is worked out each time.
  [[nodiscard]] task with_runs(task one, const stage& own) const {
    for (const auto parent : own.parents) {
      for (const auto& made : stages_[parent].outcomes) {
        for (const auto& records : made.runs) {
          const auto [start, end] = part_for(records, one.keys);
          if (start >= end) continue;
          one.pieces.push_back({made.edition, start, end});
          one.largest_record = std::max(one.largest_record, records.largest_record);
        }
      }
    }
    return one;
  }

  [[nodiscard]] stage_terms shared_terms(std::size_t s) const {
    constexpr std::int64_t most_marks = 2'000'000;
    const auto& own = terms_.stages[s];
    stage_terms shared{fmt::format("{}/work/{}", terms_.folder, s + 1),
                       own.kind,
                       own.steps,
                       terms_.result,
                       terms_.memory,
                       terms_.replicas};
    for (const auto& child : terms_.stages) {
      if (std::ranges::count(child.parents, s) == 0) continue;
      const auto tasks = std::ssize(stages_[s].tasks);
      const auto marks_for = [&](std::int64_t readers) {
        return std::clamp<std::int64_t>(std::min(4 * readers, most_marks / tasks), 64, 4096);
      };
      const auto readers = std::max<std::int64_t>(2 * terms_.cores, child.partitions);
      shared.result = outlet::runs;
      shared.marks = {marks_for(readers), marks_for(std::max(readers, tasks))};
      shared.are_numbered = child.are_numbered;
    }
    return shared;
  }

  [[nodiscard]] std::vector<outcome> map(std::size_t s, const numbers& wanted) const {
    const auto& own = terms_.stages[s];
    std::vector<task> tasks;
    std::vector<store::edition_range> homes;
    for (const auto n : wanted) {
      const auto& pieces = tasks.emplace_back(with_runs(stages_[s].tasks[n], own)).pieces;
      if (own.kind == source::runs || pieces.empty()) continue;
      homes.push_back({pieces[0].edition, pieces[0].start, pieces[0].end});
    }
    job::description what;
    // A worker that is killed from outside is not to fail the flow.
    what.set_attribute(attribute::retries, 3).set_attribute(attribute::hold, true);
    for (const auto& [name, values] : terms_.task_attributes) what.set_attribute(name, values);
    const auto stage = job::service().with(what).map(run_task, tasks, shared_terms(s));
    const auto id = function::local::is_in_force() ? "" : stage.id();
    if (!id.empty()) store::start_stage(*at_.store, std::stoll(id), homes);
    auto outcomes = stage.get();
    tell(s, id, outcomes);
    return outcomes;
  }

  void tell(std::size_t s, const std::string& id, const std::vector<outcome>& outcomes) const {
    if (id.empty()) return;
    outcome all;
    for (const auto& one : outcomes) {
      all.lost += one.lost != 0 ? 1 : 0;
      all.records += one.records;
      all.bytes_read += one.bytes_read;
      all.bytes_at_hand += one.bytes_at_hand;
    }
    const auto line = fmt::format(
        "stage {} (job {}): {} read {}, {}% of it on their own hosts, and made {}{}\n", s + 1, id,
        formats::counted(std::ssize(outcomes), "task"), formats::format_size(all.bytes_read),
        all.bytes_read == 0 ? 100 : 100 * all.bytes_at_hand / all.bytes_read,
        formats::counted(all.records, "record"),
        all.lost == 0 ? "" : fmt::format("; {} found input lost, which is made again", all.lost));
    // Unlike fmt::print, this does not fail the flow on a full disk.
    std::fputs(line.c_str(), stdout);
  }

  /// The tasks whose files are among these, or cannot be read now.
  [[nodiscard]] numbers lost_in(std::size_t s, std::vector<std::int64_t> known) const {
    const auto& outcomes = stages_[s].outcomes;
    std::vector<std::int64_t> editions(outcomes.size());
    std::ranges::transform(outcomes, editions.begin(), &outcome::edition);
    std::ranges::copy(store::lost_editions(*at_.store, editions), std::back_inserter(known));
    std::ranges::sort(known);
    numbers lost;
    for (std::size_t n = 0; n < editions.size(); ++n) {
      if (std::ranges::binary_search(known, editions[n])) lost.push_back(n);
    }
    return lost;
  }

  void compute(std::size_t s, numbers wanted) {
    std::vector<std::int64_t> lost;
    for (int round = 0; !wanted.empty(); ++round) {
      if (round == most_rounds) give_up();
      for (const auto parent : terms_.stages[s].parents) compute(parent, lost_in(parent, lost));
      auto outcomes = map(s, wanted);
      numbers again;
      for (std::size_t n = 0; n < wanted.size(); ++n) {
        if (outcomes[n].lost != 0) lost.push_back(outcomes[n].lost), again.push_back(wanted[n]);
        stages_[s].outcomes[wanted[n]] = std::move(outcomes[n]);
      }
      wanted = std::move(again);
    }
  }

  [[noreturn]] static void give_up() {
    throw error(fmt::format(
        "the flow has lost what it made {} times; see `faust host ls` for hosts that keep failing",
        most_rounds));
  }

  encoded_value gather() {
    last_value result;
    const detail::flow_context context{terms_.memory, 0, ""};
    chain steps(terms_.last_steps, result, context);
    for (auto& made : stages_.back().outcomes) {
      const auto values = std::move(made.values);
      flow_record record;
      for (std::string_view rest = values; take_record(rest, record);) steps.first().push(record);
    }
    steps.finish();
    return std::move(result.value);
  }

  encoded_value publish() {
    const auto last = stages_.size() - 1;
    int round = 0;
    for (numbers lost; !(lost = lost_in(last, {})).empty(); compute(last, lost)) {
      if (++round == most_rounds) give_up();
    }
    const auto& outcomes = stages_[last].outcomes;
    const auto digits = std::max<std::size_t>(std::to_string(outcomes.size() - 1).size(), 5);
    store::assembly parts{terms_.folder, {}, terms_.overwrite};
    std::int64_t records = 0;
    for (const auto& made : outcomes) {
      parts.editions.emplace_back(fmt::format("part-{:0{}}", parts.editions.size(), digits),
                                  made.edition);
      records += made.records;
    }
    at_.names().assemble(terms_.target, parts);
    return {to_bytes(records)};
  }

  // The store does this for a flow that is a job.
  void clear_up() const {
    if (!terms_.target.starts_with(terms_.folder) && at_.names().absent({terms_.folder}).empty())
      at_.names().remove(terms_.folder, true);
  }

  const flow_terms& terms_;
  replicated::station at_ = replicated::station_for_names();
  std::vector<progress> stages_;
};

// Under the names that `faust ls` and `faust show` give them.
[[maybe_unused]] const int driver_number = detail::register_named<&drive>("flow");
[[maybe_unused]] const int task_number = detail::register_named<&run_task>("flow-stage");

}  // namespace

encoded_value drive(const flow_terms& terms, const std::vector<std::int64_t>& /*awaited*/) {
  return driver(terms).run();
}

}  // namespace faust::dataflow
