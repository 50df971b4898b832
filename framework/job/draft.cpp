#include "framework/job/draft.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <faust/attribute.hpp>
#include <filesystem>
#include <utility>

#include "framework/formats/csv_reader.hpp"
#include "framework/formats/placeholders.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/text_file.hpp"
#include "framework/job/attributes.hpp"
#include "framework/job/inputs.hpp"

namespace faust::job {
namespace {

namespace fs = std::filesystem;
using formats::in_quotes;

// An agent gets whole chunks with its tasks, so they are small.
constexpr std::size_t rows_per_chunk = 64;
constexpr std::size_t bytes_per_chunk = 1500;

std::vector<std::string> names_used(const store::new_job& job, bool in_file_names) {
  std::vector<std::string> texts = job.command;
  texts.insert(texts.end(), job.added_variables.begin(), job.added_variables.end());
  texts.insert(texts.end(), {job.subfolder, job.setup});
  if (in_file_names) {
    texts.insert(texts.end(), {job.output, job.error_output});
    texts.insert(texts.end(), job.inputs.begin(), job.inputs.end());
    texts.insert(texts.end(), job.outputs.begin(), job.outputs.end());
    texts.insert(texts.end(), job.checkpoints.begin(), job.checkpoints.end());
  }
  std::vector<std::string> names;
  for (const auto& text : texts) {
    for (auto& name : formats::placeholder_names(text)) names.push_back(std::move(name));
  }
  return names;
}

int count_sources(const description& what) {
  const auto sources = {attribute::array_indices, attribute::each_line, attribute::csv,
                        attribute::values};
  return static_cast<int>(std::count_if(
      sources.begin(), sources.end(), [&](const char* name) { return what.has_attribute(name); }));
}

formats::table read_csv(const std::string& path, const std::vector<std::string>& names) {
  auto rows = formats::table_of_csv(formats::read_text_file(path), formats::printable(path), names);
  for (const auto& name : names) {
    if (name.empty() || formats::find_named_column(rows.columns, name)) continue;
    const auto hint = formats::spelling_hint(name, {rows.columns.begin(), rows.columns.end()});
    if (!formats::is_identifier(name) && hint.empty()) continue;
    throw invalid_input(fmt::format(
        "{}: there is no column {}{} The columns are {}. For literal braces, write {{{{{}}}}}",
        formats::printable(path), in_quotes(name), hint.empty() ? "." : hint,
        formats::printable(formats::joined(rows.columns, ", "), 300), name));
  }
  return rows;
}

std::optional<formats::table> read_parameters(const description& what,
                                              const std::vector<std::string>& names) {
  if (what.has_attribute(attribute::csv))
    return read_csv(what.get_attribute(attribute::csv), names);
  if (what.has_attribute(attribute::values))
    return formats::table_of_values(what.get_vector_attribute(attribute::values));
  if (!what.has_attribute(attribute::each_line)) return std::nullopt;
  const auto path = what.get_attribute(attribute::each_line);
  return formats::table_of_lines(formats::read_text_file(path), formats::printable(path));
}

bool has_placeholder(const std::vector<std::string>& names,
                     const std::vector<std::string>& columns) {
  return std::any_of(names.begin(), names.end(), [&](const auto& name) {
    return name.empty() || formats::find_named_column(columns, name);
  });
}

void try_first_task(const store::new_job& job) {
  const auto first = job.parameters.begin();
  const store::parameter_table parameters({first, first + (job.parameters.empty() ? 0 : 1)},
                                          job.columns.size());
  const formats::bindings values{job.first_index, job.columns, parameters.row_at(0)};
  auto command = formats::expand_command(job.command, job.shell, &values);
  formats::expand_code(job.setup, values, command.variables);
}

void make_gang(store::new_job& job) {
  const bool are_ranks = job.first_index == 0 && job.index_step == 1 &&
                         job.positions == std::vector<store::run>{{0, job.gang_size}};
  if (job.is_array && !are_ranks) {
    throw invalid_input(fmt::format(
        "a gang of {0} has the tasks 0 to {1}, so it cannot be this array of {2}; give {0} values, "
        "or submit a gang for each",
        job.gang_size, job.gang_size - 1, job.size()));
  }
  job.is_array = true;
  job.positions = {{0, job.gang_size}};
}

void check_whole(const store::new_job& job) {
  if (job.gang_size > 0 && job.throttle > 0)
    throw invalid_input("a gang's tasks all run at once; leave out --max-running");
  if (!job.scheme.empty() && (job.gang_size > 0 || !job.is_array))
    throw invalid_input(
        "--scheme cuts an array's tasks into chunks, and this is one task or a gang; leave it out");
  if (!job.scheme.empty() && job.no_rerun && !job.function)
    throw invalid_input("a task with --no-rerun is handed out singly; leave out --scheme");
  if (job.is_nice && (job.gang_size > 0 || job.no_rerun))
    throw invalid_input(fmt::format(
        "a nice task is stopped and run again at any time, which {} rules out; leave out --nice",
        job.no_rerun ? "--no-rerun" : "a gang"));
  if (job.is_array && !job.function) try_first_task(job);
  if (job.checkpoint_every > 0 && job.checkpoints.empty())
    throw invalid_input("--checkpoint-every has nothing to save; name the files with --checkpoint");
  if (job.checkpoint_every > 0 && job.checkpoint_every < 0.1)
    throw invalid_input("--checkpoint-every: that is too often; write at least 100ms");
  if (job.no_rerun && !job.checkpoints.empty())
    throw invalid_input(
        "a task with --no-rerun never goes on from a --checkpoint; leave out one of them");
  if (job.warning_signal != 0 && job.time_limit > 0 && job.warning_lead >= job.time_limit) {
    throw invalid_input(
        "the warning signal would come before the task starts; make its lead shorter than the time "
        "limit");
  }
  for (const auto& file : {job.output, job.error_output}) {
    const bool shared =
        !file.empty() && !file.starts_with("/dev/") &&
        !formats::has_placeholder(file, job.columns) &&
        (file.starts_with('/') || !formats::has_placeholder(job.subfolder, job.columns));
    if (shared && job.size() > 1 && job.gang_size == 0) {
      throw invalid_input(
          fmt::format("all {} tasks would overwrite {}; put {{}} in the name, like out-{{}}.txt",
                      job.size(), in_quotes(file)));
    }
  }
}

void anchor_folder(store::new_job& job) {
  std::error_code gone;
  job.folder = job.subfolder.starts_with('/') ? "/" : fs::current_path(gone);
  if (gone)
    throw invalid_input(
        "the current folder no longer exists; change to one that does, or give --cwd in full");
  if (formats::placeholder_names(job.subfolder).empty())
    job.folder = job.folder_below(std::exchange(job.subfolder, ""));
}

}  // namespace

std::vector<store::parameter_chunk> chunks_of(const formats::table& rows) {
  std::vector<store::parameter_chunk> chunks;
  std::size_t start = 0;
  for (store::position row = 0; row < static_cast<store::position>(rows.rows); ++row) {
    if (chunks.empty() || chunks.back().cells.size() >= bytes_per_chunk ||
        row - chunks.back().rows.lo == rows_per_chunk) {
      chunks.push_back({{row, row}, {}});
    }
    std::size_t end = start;
    for (std::size_t column = 0; column < rows.columns.size(); ++column)
      end = rows.cells.find('\0', end) + 1;
    chunks.back().cells.append(rows.cells, start, end - start);
    chunks.back().rows.hi = row + 1;
    start = end;
  }
  return chunks;
}

store::new_job apply_attributes(const description& what) {
  if (what.get_attribute(attribute::executable).empty())
    throw invalid_input("the job has no executable; say what to run");
  store::new_job job;
  for (const auto& rule : attribute_rules()) {
    if (what.has_attribute(rule.name)) rule.apply(what.get_vector_attribute(rule.name), job);
  }
  return job;
}

void complete_draft(store::new_job& job) {
  check_whole(job);
  anchor_folder(job);
  list_inputs(job);
}

store::new_job draft(const description& what, std::vector<std::string>& notes) {
  if (count_sources(what) > 1) {
    throw invalid_input(
        "give only one of --array, --each-line, --csv and :::; to limit how many tasks run at "
        "once, use --max-running");
  }
  auto job = apply_attributes(what);
  if (auto rows = read_parameters(what, names_used(job, true))) {
    job.is_array = true;
    job.positions = {{0, static_cast<store::position>(rows->rows)}};
    job.parameters = chunks_of(*rows);
    job.columns = std::move(rows->columns);
    notes.insert(notes.end(), rows->notes.begin(), rows->notes.end());
    // As with xargs, values that the command does not place go at its end.
    if (!has_placeholder(names_used(job, false), job.columns) &&
        !what.has_attribute(attribute::csv)) {
      // Shell code has no last argument: after a `;` the value would be the next command.
      if (job.shell)
        throw invalid_input("the shell code does not use its values; put {} where they belong");
      for (const auto& column : job.columns) job.command.push_back("{" + column + "}");
    }
  }
  if (job.gang_size > 0) make_gang(job);
  complete_draft(job);
  return job;
}

store::new_job draft_members(const description& what, std::int64_t first, std::int64_t count,
                             int gang_size) {
  if (count_sources(what) > 0)
    throw invalid_input(
        "a group's member is one task, so it cannot be an array; use create_job for the array");
  auto job = apply_attributes(what);
  if (job.gang_size != 0 && job.gang_size != gang_size) {
    throw invalid_input(
        "a member's `gang` or `mpi` must be the size of its group, which must be of type::COMM");
  }
  job.gang_size = gang_size;
  job.is_array = true;
  job.first_index = first;
  job.positions = {{0, count}};
  complete_draft(job);
  return job;
}

}  // namespace faust::job
