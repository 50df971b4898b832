#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "advert/descriptor.hpp"
#include "cli/commands/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/target.hpp"
#include "cli/terminal.hpp"
#include "cli/wording.hpp"
#include "framework/formats/csv_writer.hpp"
#include "framework/formats/text.hpp"

namespace faust::cli {
namespace {

// A spreadsheet's cell holds 32,767 characters.
constexpr std::size_t longest_output = 32'000;

/// Reads tasks' standard output a page ahead, for tasks that are asked about in order.
class output_pages {
 public:
  explicit output_pages(store::client& store) : store_(store) {}

  std::string of(const store::job_record& row, store::position at) {
    constexpr int page = 512;
    if (row.id != read_.job || at < read_.lo || at >= read_.hi) {
      read_ = {row.id, at, row.extent()};
      streams_ = store::read_streams(store_, read_, page, false, std::nullopt);
      if (streams_.size() == page) read_.hi = streams_.back().attempt.at + 1;
    }
    const auto found =
        std::partition_point(streams_.begin(), streams_.end(),
                             [&](const auto& stream) { return stream.attempt.at < at; });
    if (found == streams_.end() || found->attempt.at != at) return "";
    auto text = std::string_view(found->content.tail);
    text.remove_prefix(text.size() - std::min(text.size(), longest_output));
    const auto left_out = found->content.size - std::ssize(text);
    while (text.ends_with('\n') || text.ends_with('\r')) text.remove_suffix(1);
    return (left_out > 0 ? fmt::format("[{} bytes before this: faust logs {}] ", left_out,
                                       job::task_id(row, at))
                         : "") +
           std::string(text);
  }

 private:
  store::client& store_;
  store::task_range read_;
  std::vector<store::stream_record> streams_;
};

const std::vector<std::string> own_columns{"id",     "index", "state",       "exit_code",
                                           "cause",  "host",  "attempts",    "started_at",
                                           "wall_s", "cpu_s", "peak_memory", "stdout"};

/// The parameters of all the jobs, as columns between the index and the state.
class parameter_columns {
 public:
  explicit parameter_columns(const job::selection& tasks) {
    std::map<std::pair<std::string, int>, std::size_t> known;
    for (const auto& some : tasks) {
      if (places_.contains(some.row->id)) continue;
      auto& places = places_[some.row->id];
      std::map<std::string, int> repeats;
      for (const auto& name : some.row->columns) {
        const auto [entry, is_new] = known.emplace(std::pair(name, repeats[name]++), names_.size());
        if (is_new) names_.push_back(name);
        places.push_back(entry->second);
      }
    }
  }

  /// The user's names stay as they are; one of ours that clashes gets a prefix.
  [[nodiscard]] std::vector<std::string> header() const {
    auto header = own_columns;
    for (auto& name : header) {
      while (std::count(names_.begin(), names_.end(), name) > 0) name.insert(0, "faust_");
    }
    header.insert(header.begin() + 2, names_.begin(), names_.end());
    return header;
  }

  void insert(std::vector<std::string>& cells, store::job_id job,
              const std::vector<std::string>& parameters) const {
    cells.insert(cells.begin() + 2, names_.size(), "");
    for (std::size_t n = 0; n < parameters.size(); ++n)
      cells[2 + places_.at(job)[n]] = parameters[n];
  }

 private:
  std::vector<std::string> names_;
  std::map<store::job_id, std::vector<std::size_t>> places_;
};

std::vector<std::string> own_cells(const store::job_record& row, const store::task_record& task,
                                   std::string output) {
  const auto number = [](const auto& maybe) { return maybe ? fmt::format("{}", *maybe) : ""; };
  const auto seconds = [](const std::optional<double>& maybe) {
    return maybe ? fmt::format("{:.6f}", *maybe) : "";
  };
  return {std::to_string(row.leader),
          std::to_string(row.index_at(task.at)),
          task.state,
          number(task.exit_code),
          std::string(task.why ? store::name_of(*task.why) : ""),
          task.host,
          std::to_string(task.attempts),
          task.started_at ? universal_time(*task.started_at) : "",
          seconds(task.wall),
          seconds(task.cpu),
          number(task.peak_memory),
          std::move(output)};
}

exit_code export_tasks(const invocation& line) {
  target chosen(line, target::fallback::last_job);
  if (const auto file = line.value("--output");
      file && std::freopen(file->c_str(), "we", stdout) == nullptr) {
    throw invalid_input(
        fmt::format("cannot write {}: {}", formats::in_quotes(*file), store::system_message()));
  }
  const bool as_json = line.has("--json");
  const parameter_columns columns(chosen.tasks);
  output_pages outputs(chosen.store);
  bool first = true;
  print(as_json ? "[\n" : formats::csv_line(columns.header()));
  for_each_task(chosen.store, chosen.tasks, store::task_filter::all,
                [&](const auto& row, const auto& task, const auto& parameters) {
                  auto output = line.has("--no-stdout") ? "" : outputs.of(row, task.at);
                  if (as_json) {
                    json object = task_json(row, task, parameters);
                    object["stdout"] = output;
                    print(std::exchange(first, false) ? "" : ",");
                    print_json(object);
                  } else {
                    auto cells = own_cells(row, task, std::move(output));
                    columns.insert(cells, row.id, parameters);
                    print(formats::csv_line(cells));
                  }
                });
  print(as_json ? "]\n" : "");
  return exit_code::success;
}

}  // namespace

command export_command() {
  return {"export",
          "Write CSV with a row for each task: parameters, outcome and output",
          "[OPTIONS] [SEL...]",
          command::operand_kind::words,
          {{"-o,--output", "FILE", "Write it there"},
           {"--no-stdout", "", "Leave the stdout column empty"},
           app_option,
           json_option},
          "  faust export sweep > results.csv",
          export_tasks};
}

}  // namespace faust::cli
