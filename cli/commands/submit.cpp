#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <faust/attribute.hpp>
#include <span>

#include "cli/attending.hpp"
#include "cli/commands/commands.hpp"
#include "cli/condor_files.hpp"
#include "cli/job_options.hpp"
#include "cli/modules_files.hpp"
#include "cli/reasons.hpp"
#include "cli/replay.hpp"
#include "cli/replicated_files.hpp"
#include "cli/terminal.hpp"
#include "framework/data/file_names.hpp"
#include "framework/formats/placeholders.hpp"
#include "framework/formats/shell_words.hpp"
#include "framework/formats/text.hpp"
#include "framework/job/draft.hpp"
#include "framework/job/fetch.hpp"
#include "framework/job/inputs.hpp"
#include "framework/job/session.hpp"
#include "framework/replicated/limits.hpp"

namespace faust::cli {
namespace {

job::description describe_job(const invocation& line) {
  auto what = describe_options(line);
  auto words = line.after_dashes;
  if (!words.empty() && !line.operands.empty() && line.operands[0] != ":::") {
    throw invalid_input("unexpected " + formats::in_quotes(line.operands[0]) +
                        " before --; options come first, then -- and the command");
  }
  words.insert(words.end(), line.operands.begin(), line.operands.end());
  const auto values = std::find(words.begin(), words.end(), ":::");
  if (values == words.begin())
    throw invalid_input(
        "there is no command to run; write it after --, as in `faust run -- echo hello`");
  what.set_attribute(attribute::executable, words[0]);
  what.set_attribute(attribute::arguments, std::vector(words.begin() + 1, values));
  if (values != words.end())
    what.set_attribute(attribute::values, std::vector(values + 1, words.end()));
  return what;
}

void print_commands(const store::new_job& row) {
  constexpr std::int64_t most = 1000;
  const store::parameter_table parameters(row.parameters, row.columns.size());
  std::int64_t shown = 0;
  for (const auto& run : row.positions) {
    for (auto at = run.lo; at < run.hi && shown < most; ++at, ++shown) {
      const formats::bindings values{row.index_at(at), row.columns, parameters.row_at(at)};
      const auto command =
          formats::expand_command(row.command, row.shell, row.is_array ? &values : nullptr);
      std::string text;
      for (const auto& variable : command.variables) {
        const auto value = variable.find('=') + 1;
        text += variable.substr(0, value) + formats::quote_words({variable.substr(value)}) +
                (row.shell ? "; " : " ");
      }
      text += row.shell ? command.arguments[0] : formats::quote_words(command.arguments);
      print_line(terminal_width(STDOUT_FILENO) > 0 ? formats::printable(text) : text);
    }
  }
  tell(fmt::format(
      "dry run: {}{}; nothing was submitted", formats::counted(row.size(), "task"),
      shown < row.size() ? fmt::format(", of which these are the first {}", most) : ""));
}

void warn_of_unsent_files(store::client& store, const store::new_job& row) {
  if (!row.inputs.empty() || row.shell || row.command.size() > 100) return;
  for (const auto& word : std::span(row.command).subspan(1)) {
    std::error_code absent;
    if (word.starts_with('/') || std::ranges::count(row.outputs, word) > 0 ||
        !std::filesystem::is_regular_file(row.folder_below(word), absent))
      continue;
    if (job::may_travel(row.folder, row.hosts, store::read_hosts(store)))
      tell(fmt::format(
          "some hosts do not see this folder, and will not get {0}; to send it, add --in {0}",
          formats::printable(word)));
    return;
  }
}

struct submitted {
  std::shared_ptr<job::session> session;
  job::selection tasks;
  std::optional<replay> replayed = {};
};

std::shared_ptr<job::session> session_for(const invocation& line) {
  return std::make_shared<job::session>(line.value("--app").value_or(job::default_application));
}

bool is_workflow(const std::string& operand) {
  const bool is_named_so = operand.ends_with(".json") || operand.ends_with(".json.gz");
  return is_named_so ||
         (workflow::is_workflow_file(operand) && ::access(operand.c_str(), X_OK) != 0);
}

std::optional<submitted> submit_workflow(const invocation& line) {
  if (line.operands.size() != 1 || !line.after_dashes.empty())
    throw invalid_input(
        "--replay takes one WfFormat file, as in `faust run flow.json --replay 0.01`");
  if (!line.has("--replay")) {
    throw invalid_input(formats::printable(line.operands[0]) +
                        " is a record of a workflow, without its programs; to run stand-ins for "
                        "them, add --replay SCALE");
  }
  for (const auto* name : {"--array", "--each-line", "--csv", "--gang", "--mpi", "--cores",
                           "--estimate", "--out", "--cwd"}) {
    if (line.has(name))
      throw invalid_input(fmt::format(
          "{} cannot go with --replay, whose tasks the file describes; leave it out", name));
  }
  const replay flow(line.operands[0], *line.value("--replay"));
  if (line.has("--dry-run")) {
    tell("dry run: " + flow.summary() + "; nothing was submitted");
    return std::nullopt;
  }
  const auto session = session_for(line);
  return submitted{session, flow.submit(*session, describe_options(line)), flow};
}

std::optional<submitted> submit_modules(const invocation& line) {
  if (line.operands.size() != 1 || !line.after_dashes.empty())
    throw invalid_input(
        "a modules file stands alone; give its programs' arguments in it, with <argument>");
  for (const auto* name : {"--array", "--each-line", "--csv", "--gang", "--mpi", "--shell", "--out",
                           "--output", "--error"}) {
    if (line.has(name))
      throw invalid_input(fmt::format(
          "{} cannot go with modules, whose tasks the file describes; leave it out", name));
  }
  auto gang = draft_modules(line.operands[0], describe_options(line));
  for (const auto& note : gang.notes) tell(note);
  if (line.has("--dry-run")) {
    for (std::size_t n = 0; n < gang.rows.size(); ++n) {
      print_line(fmt::format("{} x {}: {}", gang.rows[n].size(), gang.names[n],
                             formats::printable(formats::quote_words(gang.rows[n].command))));
    }
    tell("dry run: nothing was submitted");
    return std::nullopt;
  }
  const auto session = session_for(line);
  const auto made = session->create(std::move(gang.rows), std::move(gang.descriptions), {}, {});
  session->schedule();
  return submitted{session, job::whole_of(*made)};
}

bool is_file(const std::string& operand) {
  return is_workflow(operand) || is_modules_file(operand) || is_condor_file(operand);
}

std::optional<submitted> submit_condor(const invocation& line) {
  if (line.has("--dry-run") || line.has("--dot")) {
    preview_condor_file(line);
    return std::nullopt;
  }
  const auto session =
      std::make_shared<job::session>(line.value("--app").value_or(job::default_application), true);
  return submitted{session, submit_condor_file(line, *session)};
}

// Null after a dry run.
std::optional<submitted> submit_job(const invocation& line) {
  if (line.has("--replay") || (!line.operands.empty() && is_workflow(line.operands[0])))
    return submit_workflow(line);
  if (!line.operands.empty() && is_modules_file(line.operands[0])) return submit_modules(line);
  if (!line.operands.empty() && is_condor_file(line.operands[0])) return submit_condor(line);
  for (const auto& flag : condor_options()) {
    if (line.has(flag.name()))
      throw invalid_input(flag.name() + " goes with a DAG file; leave it out");
  }
  const auto what = describe_job(line);
  std::vector<std::string> notes;
  std::vector<store::new_job> rows;
  rows.push_back(job::draft(what, notes));
  for (const auto& note : notes) tell(note);
  const bool dry = line.has("--dry-run");
  if (dry && !line.has("--after") && !line.has("--after-any") && !line.has("--after-each")) {
    print_commands(rows[0]);
    return std::nullopt;
  }

  const auto session = session_for(line);
  const auto made = session->create(std::move(rows), {what}, {}, {});
  if (dry) {
    print_commands(*made->rows[0]);
    return std::nullopt;
  }
  session->schedule();
  if (!line.has("--after") && !line.has("--after-each"))
    warn_of_unsent_files(session->store(), *made->rows[0]);
  if (std::ranges::any_of(made->rows[0]->outputs, data::is_replicated))
    tell_if_hosts_are_few(session->store(), replicated::usual_replicas);
  const auto& accepted = made->accepted[0];
  if (accepted.existed) {
    tell(fmt::format("job {} has this key already{}, so nothing new runs", accepted.leader,
                     accepted.differs ? ", with another command or folder" : ""));
  }
  return submitted{session, job::whole_of(*made)};
}

exit_code submit(const invocation& line) {
  const auto made = submit_job(line);
  if (!made) return exit_code::success;
  print_line(std::to_string(made->tasks[0].row->leader));
  // The look takes several queries, which a loop of plain submissions is spared.
  const auto needs = {"--cores",        "--mem",  "--gpus", "--resource",
                      "--requirements", "--gang", "--mpi"};
  if (std::ranges::any_of(needs, [&](const char* flag) { return line.has(flag); }) ||
      (!line.operands.empty() && is_file(line.operands[0])))
    warn_if_unfit(made->session->store(), made->tasks);
  return exit_code::success;
}

std::optional<job::state> attend_array(store::client& store, const job::selection& tasks,
                                       store::clock::time_point deadline) {
  constexpr std::int64_t most_on_terminal = 100;
  const auto result = show_progress(store, tasks, deadline, STDERR_FILENO, std::chrono::seconds(5));
  if (!result) return result;
  if (tasks.back().row->role != store::job_role::none) return result;
  if (terminal_width(STDOUT_FILENO) > 0 && job::size_of(tasks) > most_on_terminal) {
    tell(fmt::format("`faust logs {0}` has the output, and `faust export {0}` a table of it",
                     tasks[0].row->leader));
    return result;
  }
  for (const bool errors : {false, true}) {
    auto unfiled = tasks;
    std::erase_if(unfiled, [&](const auto& some) {
      return some.row->is_overseer() ||
             !(errors ? some.row->error_output : some.row->output).empty();
    });
    if (unfiled.empty()) continue;
    for (const auto& gap :
         job::copy_output(store, unfiled, {errors, std::nullopt}, errors ? print_error : print))
      tell(gap);
  }
  return result;
}

exit_code fetch_and_conclude(store::client& store, const job::selection& tasks,
                             std::optional<job::state> result) {
  const auto& row = *tasks[0].row;
  std::vector<std::string> problems;
  const auto makes_files = [](const job::selected& some) {
    return some.row->hands_on_files() || !some.row->output.empty() ||
           !some.row->error_output.empty();
  };
  if (result && std::ranges::any_of(tasks, makes_files))
    problems =
        job::fetch(
            store, tasks,
            std::filesystem::is_directory(row.folder) && row.folder != "/" ? row.folder : ".")
            .problems;
  for (const auto& problem : problems) tell(problem);
  const auto code = conclude(store, tasks, result);
  return problems.empty() ? code : exit_code::unsuccessful;
}

exit_code run(const invocation& line) {
  const auto deadline = deadline_of(line);
  const auto made = submit_job(line);
  if (!made) return exit_code::success;
  auto& store = made->session->store();
  if (made->replayed) {
    const auto result =
        show_progress(store, made->tasks, deadline, STDERR_FILENO, std::chrono::seconds(5));
    if (result == job::state::done) made->replayed->clear_up();
    return conclude(store, made->tasks, result);
  }
  const auto& row = *made->tasks[0].row;
  if (job::size_of(made->tasks) > 1 || row.is_overseer())
    return fetch_and_conclude(store, made->tasks, attend_array(store, made->tasks, deadline));
  std::vector<followed_stream> streams;
  if (row.output.empty()) streams.push_back({false, print});
  if (row.error_output.empty()) streams.push_back({true, print_error});
  return fetch_and_conclude(store, made->tasks, follow(store, made->tasks[0], deadline, streams));
}

std::vector<option> submit_options() {
  auto options = job_options();
  options.push_back(
      {"--app", "NAME", "The application that the job belongs to [default]", "Other"});
  options.push_back({"--replay", "SCALE",
                     "Run a WfFormat FILE's graph, with its times and sizes scaled", "Other"});
  options.push_back(
      {"--dry-run", "", "Print the tasks' commands or a DAG's nodes, and submit nothing", "Other"});
  std::ranges::move(condor_options(), std::back_inserter(options));
  return options;
}

constexpr const char* usage =
    "[OPTIONS] -- COMMAND... [::: VALUE...] | JOB.sub [NAME=VALUE...] | FLOW.dag | MODULES.xml | "
    "FILE --replay SCALE";

}  // namespace

command submit_command() {
  return {"submit",
          "Submit a job, and print its id",
          usage,
          command::operand_kind::command_line,
          submit_options(),
          "  faust submit -c 4 --mem 8GB -t 2h -- ./simulate input.dat\n"
          "  faust submit -J tiles --array 0-8 --in photo.png --out tile-{}.png -- ./filter {}\n"
          "  faust submit --after tiles --out whole.png -- ./compose\n"
          "  faust submit --csv runs.csv --retries 2 -- ./fit --rate {rate} --seed {seed}\n"
          "  faust submit --gpus 1 --setup 'module load cuda' -- ./train {} ::: small large",
          submit,
          is_file};
}

command run_command() {
  auto options = submit_options();
  options.push_back(timeout_option);
  return {
      "run",
      "Submit a job, show its output or progress, wait, and fetch its files; Ctrl-C only detaches",
      usage,
      command::operand_kind::command_line,
      options,
      "  faust run -- echo hello\n"
      "  faust run diamond.dag\n"
      "  faust run -- gzip -k {} ::: *.txt\n"
      "  ls *.fa | faust run --each-line - --shell -- 'grep -c \">\" {}'",
      run,
      is_file};
}

}  // namespace faust::cli
