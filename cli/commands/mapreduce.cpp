#include <fmt/core.h>

#include <algorithm>
#include <faust/attribute.hpp>
#include <faust/file_system.hpp>

#include "cli/attending.hpp"
#include "cli/commands/commands.hpp"
#include "cli/job_options.hpp"
#include "cli/reasons.hpp"
#include "cli/replicated_files.hpp"
#include "cli/terminal.hpp"
#include "framework/data/file_names.hpp"
#include "framework/data/gather.hpp"
#include "framework/data/safe_folder.hpp"
#include "framework/flow/stage.hpp"
#include "framework/flow/streaming.hpp"
#include "framework/formats/text.hpp"
#include "framework/replicated/limits.hpp"
#include "framework/replicated/own_station.hpp"

namespace faust::cli {
namespace {

namespace fs = std::filesystem;
using formats::in_quotes;

bool is_here(const std::string& pattern) {
  std::error_code absent;
  return fs::exists(pattern, absent) || !data::gather(fs::current_path(), pattern).empty();
}

bool is_in_store(const std::string& pattern) try {
  return !files_matching(pattern, false).empty();
} catch (const invalid_input&) {
  return false;
}

// With no prefix, it is whichever there is.
std::string input_for(const std::string& path) {
  if (data::is_replicated(path) || path.starts_with("./")) return path;
  const bool is_local = is_here(path);
  const bool is_stored = is_in_store(path);
  if (is_local && is_stored && !path.starts_with('.'))
    tell(fmt::format("reading the local {}; for the replicated one, write fs:{}", in_quotes(path),
                     formats::printable(path)));
  if (!is_local && !is_stored)
    throw not_found("--in: there is no " + in_quotes(path) +
                    " here, nor among the replicated files (`faust fs ls`)");
  return is_local ? path : "fs:" + path;
}

// One that is written like a replicated input with no prefix is replicated too, unless its folder
// is here.
std::string output_for(const std::string& path, const std::string& first_input,
                       const std::string& found_as) {
  if (data::is_replicated(path) || data::is_replicated(first_input) ||
      !data::is_replicated(found_as) || path.starts_with('.') ||
      path.starts_with('/') != first_input.starts_with('/'))
    return path;
  const auto above = (fs::path(path) / "").lexically_normal().parent_path().parent_path();
  return path.starts_with('/') && above != "/" && fs::is_directory(above) ? path : "fs:" + path;
}

void check_local_output(const fs::path& folder, const invocation& line) {
  if (line.has("--detach"))
    throw invalid_input(
        "--detach: a local --out has to be waited for; write fs: before it, and fetch it later "
        "with `faust fs get`");
  std::error_code absent;
  if (fs::exists(folder, absent) && !(fs::is_directory(folder) && fs::is_empty(folder))) {
    const auto is_part = [](const fs::directory_entry& one) {
      return one.path().filename().native().starts_with("part-") ||
             one.path().filename() == "_SUCCESS";
    };
    if (!fs::is_directory(folder) || !std::all_of(fs::directory_iterator(folder), {}, is_part))
      throw invalid_input("--out: " + in_quotes(folder.native()) +
                          " is there already, and is no earlier output; choose another folder");
    if (!line.has("--overwrite"))
      throw invalid_input("--out: " + in_quotes(folder.native()) +
                          " has an earlier output; choose another folder, or add --overwrite");
  }
  const data::safe_folder can_be_made(folder.parent_path());
}

void bring_home(const std::string& kept, const fs::path& folder) {
  const auto draft = folder.parent_path() / fmt::format(".faust-{}.part", store::random_token());
  const auto former = fs::path(draft).replace_extension(".old");
  file_system().get(kept, draft);
  std::error_code absent;
  if (!fs::is_empty(folder, absent)) fs::rename(folder, former, absent);
  fs::rename(draft, folder);
  data::remove_tree(former);
  file_system().remove(kept, true);
}

flow_options options_in(const invocation& line) {
  flow_options options;
  options.memory.bytes = size_in(line, "--buffer").value_or(options.memory.bytes);
  options.split_size.bytes = size_in(line, "--split-size").value_or(0);
  options.replicas = static_cast<int>(
      line.integer("--replicas", 1, replicated::most_replicas).value_or(options.replicas));
  options.overwrite = line.has("--overwrite");
  auto of_job = line;
  for (const auto* own : {"--in", "--out", "--timeout"}) of_job.options.erase(own);
  options.attributes = describe_options(of_job);
  if (!line.has("--name")) options.attributes.set_attribute(attribute::name, "mapreduce");

  auto files = line.values("--file");
  for (const auto* command : {"--mapper", "--reducer"}) {
    // A script such as ./map.py, or the map.py of `python3 map.py`.
    const auto code = line.value(command).value_or("");
    for (const auto word : formats::split(code, ' ')) {
      std::error_code absent;
      if (data::name_below(fs::current_path(), std::string(word)) && !word.starts_with('/') &&
          fs::is_regular_file(word, absent))
        files.emplace_back(word);
    }
  }
  if (!files.empty()) options.attributes.set_attribute(attribute::input_files, files);
  return options;
}

detail::flow_stage stages_in(const invocation& line, const job::description& attributes,
                             const std::vector<std::string>& inputs) {
  dataflow::streaming_command command{"mapper", *line.value("--mapper"), {}, fs::current_path()};
  for (const auto& pattern : attributes.get_vector_attribute(attribute::input_files)) {
    if (data::is_replicated(pattern))
      throw invalid_input("--file takes local files; a command can read " +
                          formats::printable(pattern) + " with `faust fs get`");
    for (const auto& file : data::gather(command.home, pattern)) {
      if (!file.path.empty()) command.files.emplace_back(file.name, file.path);
    }
  }
  detail::flow_stage map{{dataflow::source::text}};
  map.paths = inputs;
  map.own.keeps_files_apart = true;
  map.own.steps = {dataflow::piped_through(command)};
  const auto reducers = line.integer("--reducers", 0, 10'000);
  const auto reducer = line.value("--reducer");
  if (reducers == 0 || reducer == "NONE" || (!reducer && !reducers)) return map;
  detail::flow_stage reduce{{dataflow::source::runs},
                            {std::make_shared<const detail::flow_stage>(std::move(map))}};
  reduce.own.partitions = static_cast<int>(reducers.value_or(0));
  if (reducer)
    reduce.own.steps = {
        dataflow::piped_through({"reducer", *reducer, command.files, command.home})};
  return reduce;
}

// A command's failure ends its worker, which is of no interest.
std::string without_workers_exit(std::string message) {
  constexpr std::string_view last_words = "its last words: ";
  const auto start = message.find("its program exited");
  if (const auto end = message.find(last_words, start); end != std::string::npos)
    message.erase(start, end + last_words.size() - start);
  return message;
}

exit_code run(const invocation& line) {
  for (const auto* needed : {"--in", "--out", "--mapper"}) {
    if (formats::trimmed(line.values(needed).empty() ? "" : line.values(needed)[0]).empty())
      throw invalid_input(
          fmt::format("{} is missing; `faust mapreduce --help` has an example", needed));
  }
  const auto options = options_in(line);
  const auto deadline = deadline_of(line);
  auto terms = dataflow::terms_for(options);
  auto inputs = line.values("--in");
  for (auto& path : inputs) path = input_for(path);
  const auto last = stages_in(line, options.attributes, inputs);
  const auto output = output_for(*line.value("--out"), line.values("--in")[0], inputs[0]);
  const auto folder = data::is_replicated(output)
                          ? fs::path()
                          : (fs::weakly_canonical(fs::absolute(output)) / "").parent_path();
  if (!folder.empty()) check_local_output(folder, line);
  terms.result = dataflow::outlet::text;
  aim_at(terms, folder.empty() ? output : "");

  init(0, nullptr);
  const job::service service(line.value("--app").value_or(job::default_application));
  const auto flow =
      detail::future_access::make<std::int64_t>(submit(service, options.attributes, last, terms));
  if (line.has("--detach")) return print_line(flow.id()), exit_code::success;
  const auto farewell = fmt::format(
      "job {0} goes on; after `faust wait {0}`, its output is in fs:{1}", flow.id(), terms.target);
  on_interrupt_say(farewell);
  const auto store = replicated::station_for_names().store;
  const auto driver = job::select(*store, std::nullopt, {flow.id()});
  std::set<std::string> told;
  if (!attend(*store, driver, deadline, std::chrono::seconds(2),
              [&] { warn_if_stuck(*store, with_calls(*store, driver), told); }))
    return tell(farewell), exit_code::timed_out;
  try {
    const auto lines = flow.get();
    folder.empty() ? tell_of_missing_copies(file_system().list(terms.target))
                   : bring_home(terms.target, folder);
    tell(fmt::format("job {} wrote {} to {}/part-*", flow.id(), formats::counted(lines, "line"),
                     formats::printable(folder.empty() ? "fs:" + terms.target : output)));
  } catch (const remote_error& failure) {
    throw error(fmt::format(
        "job {0} failed: {1}; `faust show {0}` lists its tasks, for `faust logs TASK --stderr`",
        flow.id(), without_workers_exit(failure.what())));
  }
  return exit_code::success;
}

}  // namespace

command mapreduce_command() {
  std::vector<option> options{
      {"--in", "PATH",
       "Text files: a file, a folder or a quoted glob, here or after fs:", "Options", true},
      {"--out", "DIR", "A new folder for part-00000 and so on, here or after fs:"},
      {"--mapper", "CMD", "Shell code that reads lines, and writes KEY<tab>VALUE lines"},
      {"--reducer", "CMD",
       "Shell code that reads those, sorted by key; with none, they are the output"},
      {"--reducers", "N", "So many reducers and files [by the size]"},
      {"--file", "PATH", "Something else that the commands need in their folder", "Options", true},
      {"--split-size", "SIZE", "The input of one mapper [up to a chunk]"},
      {"--buffer", "SIZE",
       "The memory of a task for sorting, beyond which it spills to disk [256MB]"},
      {"--replicas", "N", "Copies of an output after fs: [3]"},
      {"--overwrite", "", "Replace an earlier output"},
      {"--detach", "", "Print the job's id, and do not wait"},
      {"--app", "NAME", "The application to submit to"},
      timeout_option};
  std::ranges::move(
      job_options({"--cores", "--mem", "--gpus", "--on", "--requirements", "--time-limit",
                   "--retries", "--priority", "--nice", "--name", "--env", "--setup"}),
      std::back_inserter(options));
  return {"mapreduce",
          "Run a mapper and a reducer in any language over text, as Hadoop Streaming does",
          "[OPTIONS] --in PATH --out DIR --mapper CMD --reducer CMD",
          command::operand_kind::none,
          options,
          "  faust mapreduce --in fs:/books --out counts --mapper \"tr -s ' ' '\\n'\" --reducer "
          "'uniq -c'",
          run};
}

}  // namespace faust::cli
