#include "cli/condor_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <faust/attribute.hpp>
#include <filesystem>
#include <span>

#include "cli/job_options.hpp"
#include "cli/terminal.hpp"
#include "framework/condor/quoting.hpp"
#include "framework/condor/rescue.hpp"
#include "framework/condor/sender.hpp"
#include "framework/condor/step.hpp"
#include "framework/formats/shell_words.hpp"
#include "framework/formats/text.hpp"
#include "framework/job/dependencies.hpp"
#include "framework/job/draft.hpp"
#include "framework/job/surroundings.hpp"

namespace faust::cli {
namespace {

namespace fs = std::filesystem;
using formats::counted;
using formats::printable;

constexpr std::int64_t most_printed = 1000;

void check_options(const invocation& line) {
  const auto allowed = {"--name",      "--key",      "--cwd",         "--hold",
                        "--priority",  "--nice",     "--on",          "--after",
                        "--after-any", "--estimate", "--max-running", "--app",
                        "--dry-run",   "--dot",      "--force",       "--timeout"};
  for (const auto& [name, values] : line.options) {
    if (std::ranges::count(allowed, name) == 0)
      throw invalid_input(
          name + " cannot go with an HTCondor file, which describes its jobs; say it there");
  }
  if (!line.after_dashes.empty())
    throw invalid_input("an HTCondor file stands alone; give its program's arguments in it");
}

/// A file with the options that go with it.
class request {
 public:
  explicit request(const invocation& line) : line_(line), name_(line.operands[0]) {
    check_options(line);
    auto what = describe_options(line);
    what.set_attribute(attribute::executable, name_);
    options_ = job::apply_attributes(what);
    folder_ = fs::canonical(".");
    if (line.has("--cwd")) {
      name_ = fs::absolute(name_);
      folder_ = condor::path_in(folder_, options_.subfolder);
    }
    given_ = {fs::read_symlink("/proc/self/exe"),
              store::machine_name(),
              options_.hosts,
              options_.is_nice,
              options_.priority,
              options_.walltime};
    given_.ignores_rescue = line.has("--force");
    for (const auto& word : std::span(line.operands).subspan(1)) {
      const auto equals = word.find('=');
      const std::string variable(formats::trimmed(std::string_view(word).substr(0, equals)));
      if (equals == std::string::npos || !condor::is_assignable(variable))
        throw invalid_input("unexpected " + formats::in_quotes(word) +
                            "; give one file, and then only NAME=VALUE");
      variables_.push_back({variable, word.substr(equals + 1), true});
    }
    if (condor::kind_of_file(name_) == condor::file_kind::dag) {
      read_dag();
      return;
    }
    if (line.has("--dot") || line.has("--force"))
      throw invalid_input(
          "--dot and --force are for a DAG, and this is a submit file; leave them out");
    file_ = condor::submit_file::read(folder_, name_);
  }

  condor::draft draft(condor::outlook& known, const std::string& home) {
    given_.home = home;
    if (!file_ && line_.has("--force") && !line_.has("--dry-run") && !line_.has("--dot"))
      condor::retire_rescue_files(path());
    const auto id = known.next_id();
    auto job = file_ ? draft_tasks(id, known)
                     : condor::draft_dag(graph_, folder_, path(), id, given_, known, noted_);
    for (const auto& note : noted_.all()) tell(note);
    auto& leader = job.rows[0];
    const auto name = !options_.name.empty() ? options_.name
                      : !leader.name.empty() ? leader.name
                                             : printable(condor::last_name_of(name_), 200);
    for (int part = 0; auto& row : job.rows) {
      if (row.role != store::job_role::node && row.role != store::job_role::final) row.name = name;
      row.submitted_held = row.submitted_held || (options_.submitted_held && !row.is_overseer());
      row.key = options_.key;
      row.key_part = part++;
    }
    return job;
  }

  [[nodiscard]] const condor::dag* graph() const { return file_ ? nullptr : &graph_; }
  [[nodiscard]] const std::vector<store::new_job>& gang() const { return gang_; }
  [[nodiscard]] const std::vector<std::string>& hosts() const { return given_.hosts; }

 private:
  [[nodiscard]] std::string path() const { return condor::path_in(folder_, name_); }

  void read_dag() {
    const auto rescue = line_.has("--force") ? "" : condor::newest_rescue_file(path());
    graph_ = condor::read_dag(folder_, name_, rescue, noted_);
    if (graph_.nodes.empty())
      throw invalid_input(printable(name_) + ": it has no node; add a JOB line");
    if (options_.throttle > 0)
      graph_.most_jobs = static_cast<int>(std::min<std::int64_t>(options_.throttle, INT32_MAX));
    for (auto& one : graph_.nodes)
      one.variables.insert(one.variables.end(), variables_.begin(), variables_.end());
    if (rescue.empty()) return;
    tell(fmt::format("going on from {}, with {} of {} done; --force starts anew",
                     printable(condor::last_name_of(rescue)),
                     std::ranges::count(graph_.nodes, true, &condor::node::is_done),
                     counted(std::ssize(graph_.nodes), "node")));
  }

  // A gang has no row but its members, so it is the one node of a DAG.
  condor::draft draft_gang(store::job_id id, condor::outlook& known) {
    condor::dag graph;
    auto& only = graph.nodes.emplace_back();
    only.name = "gang";
    only.folder = folder_;
    only.file = name_;
    only.variables = variables_;
    auto job = condor::draft_dag(graph, folder_, "", id, given_, known, noted_);
    job.rows[0].command.back() = name_;
    return job;
  }

  condor::draft draft_tasks(store::job_id id, condor::outlook& known) {
    auto made = condor::draft_cluster(*file_, {folder_, variables_}, id, given_, known, noted_);
    if (made.tasks == 0)
      file_->whole().refuse("it queues no job; check the items of its queue statement");
    auto& rows = made.job.rows;
    if (made.is_gang) {
      gang_ = std::move(rows);
      return draft_gang(id, known);
    }
    for (auto& row : rows) row.throttle = options_.throttle > 0 ? options_.throttle : row.throttle;
    if (made.needs_minding) {
      auto overseer =
          condor::row_maker(folder_, given_, known).step_row(store::job_role::overseer, name_);
      overseer.step = pack(condor::overseer_plan());
      overseer.name = rows[0].name;
      rows.insert(rows.begin(), std::move(overseer));
    }
    rows[0].reserved_id = id;
    return std::move(made.job);
  }

  const invocation& line_;
  std::string name_;
  std::string folder_;
  store::new_job options_;
  condor::terms given_;
  std::vector<condor::variable> variables_;
  condor::notes noted_;
  std::optional<condor::submit_file> file_;
  condor::dag graph_;
  std::vector<store::new_job> gang_;
};

void print_tasks(const std::vector<store::new_job>& rows) {
  std::int64_t tasks = 0;
  for (const auto& row : rows) {
    if (row.is_overseer()) continue;
    const store::parameter_table cells(row.parameters, row.columns.size());
    for (store::position at = 0; at < std::min(row.extent(), most_printed - tasks); ++at) {
      const auto task = condor::settings_of(row, at, cells);
      print_line(printable(formats::quote_words(condor::shown_command(task))));
    }
    tasks += row.size();
  }
  tell(fmt::format(
      "dry run: {}{}; nothing was submitted", counted(tasks, "task"),
      tasks > most_printed ? fmt::format(", of which these are the first {}", most_printed) : ""));
}

void print_graph(const condor::dag& graph) {
  std::vector<std::vector<std::string>> parents(graph.nodes.size());
  for (const auto& link : graph.edges) parents[link.child].push_back(graph.nodes[link.parent].name);
  std::vector<std::vector<std::string>> lines{{"NODE", "RUNS", "AFTER"}};
  for (std::size_t n = 0; n < graph.nodes.size(); ++n) {
    const auto& one = graph.nodes[n];
    const auto runs = one.is_done       ? "(done)"
                      : one.is_noop     ? "(nothing)"
                      : one.description ? one.description->start.text()
                                        : printable(one.file);
    lines.push_back(
        {one.name, runs, one.is_final ? "(all others)" : formats::joined(parents[n], " ")});
  }
  print_table(lines);
  tell(fmt::format("dry run: {} and {}; nothing was submitted",
                   counted(std::ssize(graph.nodes), "node"),
                   counted(std::ssize(graph.edges), "link")));
}

// The rows that wait for none of their own job wait for these.
void add_parents(const invocation& line, job::session& session, condor::draft& job) {
  std::vector<bool> waits(job.rows.size());
  for (const auto& link : job.edges) waits[store::submission::place_of(link.child)] = true;
  const auto what = describe_options(line);
  for (const auto& [name, kind] : {std::pair{attribute::after, store::edge_kind::done},
                                   {attribute::after_any, store::edge_kind::any}}) {
    if (!what.has_attribute(name)) continue;
    auto& store = session.store();
    for (const auto& parent : job::with_whole_gangs(
             store, job::deciding(job::select(store, {}, what.get_vector_attribute(name))))) {
      for (std::size_t n = 0; n < waits.size(); ++n) {
        if (!waits[n] && !job.rows[n].is_overseer())
          job.edges.push_back(job::edge_from(parent, store::submission::placeholder(n), kind));
      }
    }
  }
}

}  // namespace

bool is_condor_file(const std::string& operand) {
  return condor::kind_of_file(operand) != condor::file_kind::other;
}

std::vector<option> condor_options() {
  return {{"--dot", "", "Print a DAG in Graphviz's language, and submit nothing", "HTCondor files"},
          {"--force", "", "Run all of a DAG, though it has a rescue file", "HTCondor files"}};
}

void preview_condor_file(const invocation& line) {
  request asked(line);
  condor::outlook none;
  const auto job = asked.draft(none, store::machine_name());
  if (asked.graph() == nullptr) return print_tasks(asked.gang().empty() ? job.rows : asked.gang());
  line.has("--dot") ? print(dot_of(*asked.graph())) : print_graph(*asked.graph());
}

job::selection submit_condor_file(const invocation& line, job::session& session) {
  request asked(line);
  session.start_agent();
  auto& store = session.store();
  const deploy::local_agent agent(store.where());
  agent.wait_until_registered();
  const auto home = agent.host().value_or(store::machine_name());
  condor::outlook known(store);
  job::check_hosts(asked.hosts(), known.hosts());
  auto job = asked.draft(known, home);
  add_parents(line, session, job);
  if (const auto* graph = asked.graph(); graph != nullptr && !graph->dot_file.empty())
    condor::write_users_file(graph->dot_file, dot_of(*graph));
  const auto accepted =
      send(store, job, known, {session.application(), home, {}, !store.where().external});
  if (accepted.existed) {
    tell(fmt::format("job {} has this key already, so nothing new runs", accepted.leader));
    return job::select(store, {}, {std::to_string(accepted.leader)});
  }
  return job::select_whole(
      {std::make_move_iterator(job.rows.begin()), std::make_move_iterator(job.rows.end())});
}

exit_code be_step() {
  const auto task = job::this_attempt();
  if (!task)
    throw invalid_input(std::string(condor::step_flag) + " is for agents; see `faust --help`");
  return condor::run_step(*job::shared_store(), task->attempt) ? exit_code::success
                                                               : exit_code::unsuccessful;
}

}  // namespace faust::cli
