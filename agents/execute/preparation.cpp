#include "agents/execute/preparation.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "advert/companion.hpp"
#include "agents/mpi/launch.hpp"
#include "agents/workers/programs.hpp"
#include "framework/data/file_names.hpp"
#include "framework/data/folder_mark.hpp"
#include "framework/deploy/programs.hpp"
#include "framework/formats/placeholders.hpp"
#include "framework/formats/shell_words.hpp"
#include "framework/formats/text.hpp"

namespace faust::agent {
namespace {

// A shell that was not a login shell has no `module` yet.
std::string_view modules_for(const std::string& code) {
  if (code.find("module") == std::string::npos) return "";
  return R"(command -v module >/dev/null || for f in /etc/profile.d/*lmod.sh /etc/profile.d/modules.sh )"
         R"("$MODULESHOME/init/bash"; do if [ -r "$f" ]; then . "$f"; break; fi; done; )";
}

std::string with_setup(const std::string& setup, const std::vector<std::string>& arguments) {
  return fmt::format(
      "{}{{ {}\n}} 3>&- || exit\nprintf {}%s \"$(type -P -- {} 2>/dev/null || command -v -- {})\" "
      ">&3\nexec 3>&-\nexec {}\n",
      modules_for(setup), setup, setup_succeeded, formats::quote_words({arguments[0]}),
      formats::quote_words({arguments[0]}), formats::quote_words(arguments));
}

std::vector<std::string> gang_variables(const store::gang_start& gang, std::int64_t rank) {
  return {fmt::format("FAUST_RANK={}", rank), fmt::format("FAUST_SIZE={}", gang.hosts.size()),
          "FAUST_PEERS=" + formats::joined(gang.peers, ","),
          "FAUST_PEER_HOSTS=" + formats::joined(gang.hosts, ","), "FAUST_GANG_KEY=" + gang.key};
}

// Empty for a worker, which has one task after another.
std::string attempt_variable(const store::launch& job, const store::attempt_key& attempt) {
  if (job.function) return fmt::format("{}=", store::task_variable);
  return fmt::format("{}={} {} {} {}", store::task_variable, attempt.job, attempt.at,
                     attempt.generation, attempt.number);
}

// A file that is named from outside the folder has another name in the sandbox.
void rename_files(std::vector<std::string>& arguments, const std::string& folder,
                  bool names_no_files, const std::vector<std::string>& declared) {
  if (names_no_files) return;
  for (auto& argument : std::span(arguments).subspan(1)) {
    const bool is_plain = !argument.starts_with('/') && data::name_below(folder, argument);
    if (!is_plain && std::ranges::count(declared, argument) > 0)
      argument = "./" + data::name_in_sandbox(folder, argument);
  }
  auto& program = arguments[0];
  const bool host_has_it = program.starts_with('/') && !data::name_below(folder, program) &&
                           ::access(program.c_str(), X_OK) == 0;
  const bool is_plain = !program.starts_with('/') && data::name_below(folder, program);
  if (!is_plain && !host_has_it && data::own_program(program, false))
    program = "./" + data::program_in_sandbox(folder, program);
}

// The agent keeps what goes to -o and -e, so it is there after a failure too.
void redirect_logs(assignment& work, const std::string& folder, task_files& files) {
  for (auto [file, spill] :
       {std::pair{&work.output, &work.output_spill}, {&work.error_output, &work.error_spill}}) {
    if (file->empty() || file->starts_with("/dev/")) continue;
    *file = files.logs.try_emplace(data::name_in_sandbox(folder, *file), *spill + ".file")
                .first->second;
  }
}

std::shared_ptr<task_files> plan_files(const std::shared_ptr<const store::granted_job>& granted,
                                       const store::attempt_key& attempt, const std::string& folder,
                                       const std::vector<std::string>& outputs, assignment& work) {
  const auto& job = granted->job;
  const bool has_logs = !work.output.empty() || !work.error_output.empty();
  if (job.program == 0 && !job.more_inputs && !job.hands_on_files() && work.checkpoints.empty() &&
      !(work.is_sandbox && (job.input_listing != 0 || !job.inputs.empty() || has_logs)))
    return nullptr;
  auto files = std::make_shared<task_files>();
  files->of = granted;
  files->key = attempt;
  files->folder = work.folder;
  files->in_place = !work.is_sandbox;
  for (const auto& output : outputs) {
    if (data::is_replicated(output)) {
      files->replicated_outputs.push_back(output);
      continue;
    }
    const auto name = data::name_below(folder, output).value_or(output);
    files->outputs.push_back(name.empty() ? "." : name + (output.ends_with('/') ? "/" : ""));
  }
  if (work.is_sandbox) redirect_logs(work, folder, *files);
  files->checkpoints = work.checkpoints;
  files->restores = !work.checkpoints.empty() && (attempt.number > 1 || attempt.generation > 0);
  files->brings = job.more_inputs || work.is_sandbox || files->restores;
  files->collects = !outputs.empty() || !files->logs.empty() ||
                    (job.outputs.empty() && job.hands_on_files() &&
                     (work.is_sandbox || job.travels || attempt.generation > 0));
  work.keeps_sandbox = files->collects;
  return files;
}

// On the submitter's machine a process finds its own libraries.
std::filesystem::path program_folder_for(const store::launch& job, const placement& place) {
  if (job.program == 0 || (!job.function && place.is_home_of(job))) return {};
  return place.folder_of_program(job.program);
}

void name_inputs(task_files& files, const std::string& folder,
                 const std::vector<std::string>& inputs) {
  for (const auto& input : inputs) {
    if (data::is_replicated(input)) files.replicated_inputs.push_back(input);
    files.inputs.push_back(data::name_in_sandbox(folder, input));
    if (!data::name_below(folder, input)) files.outside_inputs.push_back(files.inputs.back());
  }
}

std::string checkpoint_name(const std::string& folder, const std::string& path) {
  const auto name = data::name_below(folder, path);
  if (!name)
    throw invalid_input("its checkpoint " + formats::in_quotes(path) + " is outside its folder");
  return name->empty() ? "." : *name + (path.ends_with('/') ? "/" : "");
}

}  // namespace

bool placement::is_home_of(const store::launch& job) const {
  return !is_remote && job.machine == store::machine_name();
}

bool runs_in_place(const store::granted_job& granted, const placement& place) {
  const auto& job = granted.job;
  if (data::names_replicated_files(job)) return false;
  // A folder that the submitter did not have can only be meant as the host's own.
  return (place.is_home_of(job) && !granted.is_a_guests) || job.folder_mark.empty() ||
         data::can_work_in(job.folder, job.folder_mark);
}

std::string new_sandbox(const store::launch& job, store::position at, const placement& place) {
  static std::uint64_t made = 0;
  return fmt::format("{}/sandboxes/{}.{}-{}", place.agent_folder.native(), job.leader,
                     job.index_at(at), ++made);
}

std::vector<std::string> default_variables(const store::granted_job& granted,
                                           const placement& place) {
  std::vector<std::string> variables;
  if (granted.needs.cores == 0) return variables;
  for (const char* name :
       {"OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS",
        "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS", "JULIA_NUM_THREADS", "RAYON_NUM_THREADS"}) {
    variables.push_back(fmt::format("{}={}", name, granted.needs.cores));
  }
  if (place.gpus) variables.push_back("CUDA_VISIBLE_DEVICES=" + formats::joined(*place.gpus, ","));
  return variables;
}

std::vector<std::string> fixed_variables(const store::granted_job& granted,
                                         const store::attempt_key& attempt,
                                         const placement& place) {
  const auto& job = granted.job;
  const auto index = job.index_at(attempt.at);
  std::vector<std::string> variables{
      fmt::format("FAUST_JOB_ID={}", job.leader),
      fmt::format("FAUST_INDEX={}", index),
      fmt::format("FAUST_ATTEMPT={}", attempt.number),
      "FAUST_HOST=" + place.host,
      "FAUST_SPEED=" + place.speed,
      fmt::format("FAUST_CORES={}", std::max(granted.needs.cores, 1)),
      fmt::format("{}={}", store::agent_mark, place.agent_folder.native()),
      fmt::format("{}={}", store::task_store_variable, place.store_uri),
      attempt_variable(job, attempt)};
  if (granted.gang)
    std::ranges::move(gang_variables(*granted.gang, index), std::back_inserter(variables));
  return variables;
}

std::string merged_environment(const std::vector<std::string>& inherited,
                               const std::vector<std::string>& own) {
  std::string packed;
  const auto add_unless_repeated = [&](std::string_view variable, auto later) {
    const auto name = variable.substr(0, variable.find('=') + 1);
    if (std::none_of(later, own.end(),
                     [&](const std::string& other) { return other.starts_with(name); })) {
      packed.append(variable).push_back('\0');
    }
  };
  for (const auto& variable : inherited) add_unless_repeated(variable, own.begin());
  for (auto each = own.begin(); each != own.end(); ++each) add_unless_repeated(*each, each + 1);
  return packed;
}

assignment plain_assignment(const store::granted_job& granted, const store::attempt_key& attempt,
                            const placement& place) {
  const auto& job = granted.job;
  assignment work;
  work.umask = job.umask;
  work.output_spill = place.log_folder.native() + "/" + store::output_file_name(attempt, false);
  work.error_spill = place.log_folder.native() + "/" + store::output_file_name(attempt, true);
  work.memory_limit = granted.needs.memory;
  work.time_limit = job.time_limit;
  work.warning_signal = job.warning_signal;
  work.warning_lead = job.warning_lead;
  work.grace = place.grace;
  work.is_on_a_node = place.log_folder != place.agent_folder;
  return work;
}

bool needs_own_process(const store::launch& job, const std::vector<std::string>& added) {
  const auto varies = [&](const std::string& text) {
    return job.is_array && formats::has_placeholder(text, job.columns);
  };
  return job.more_inputs || job.hands_on_files() || data::names_replicated_files(job) ||
         !job.output.empty() || !job.error_output.empty() || !job.checkpoints.empty() ||
         job.warning_signal != 0 || varies(job.subfolder) || varies(job.setup) ||
         std::ranges::any_of(added, varies);
}

prepared_task prepare(const std::shared_ptr<const store::granted_job>& of,
                      const store::attempt_key& attempt, const placement& place,
                      const std::vector<std::string>& inherited,
                      const std::vector<std::string>& added) {
  const auto& granted = *of;
  const store::launch& job = granted.job;
  const formats::bindings values{job.index_at(attempt.at), job.columns,
                                 granted.parameters.row_at(attempt.at)};
  const auto expanded = [&](const std::string& text) {
    return job.is_array ? formats::expand(text, values) : text;
  };
  const auto program_folder = program_folder_for(job, place);
  auto command = formats::expand_command(
      job.function ? std::vector<std::string>{"function"} : job.command, job.shell,
      job.is_array && !job.function && !job.is_step() ? &values : nullptr);

  auto work = plain_assignment(granted, attempt, place);
  work.arguments = std::move(command.arguments);
  const auto all_expanded = [&](std::vector<std::string> texts) {
    std::ranges::transform(texts, texts.begin(), expanded);
    return texts;
  };
  const auto folder = work.folder = job.is_step() ? "/" : job.folder_below(expanded(job.subfolder));
  const auto inputs = all_expanded(job.inputs);
  // A file that all of a gang's alike members name is the first one's.
  const auto is_anothers = [&](const std::string& name) {
    return granted.gang && attempt.at > 0 && !name.starts_with("/dev/") &&
           !formats::has_placeholder(name, job.columns) &&
           !formats::has_placeholder(job.subfolder, job.columns);
  };
  auto outputs = job.outputs;
  std::erase_if(outputs, is_anothers);
  outputs = all_expanded(std::move(outputs));
  work.is_sandbox = !runs_in_place(granted, place);
  if (work.is_sandbox) {
    work.folder = new_sandbox(job, attempt.at, place);
    auto declared = inputs;
    std::ranges::transform(job.outputs, std::back_inserter(declared), expanded);
    std::ranges::transform(job.checkpoints, std::back_inserter(declared), expanded);
    rename_files(work.arguments, folder, job.shell || job.function, declared);
  }
  if (!program_folder.empty()) work.arguments[0] = program_folder / program_starter;
  if (job.shell) {
    work.arguments[0].insert(0, modules_for(work.arguments[0]));
    // The warning is for the shell's commands; left alone, it would kill the shell itself.
    if (job.warning_signal != 0)
      work.arguments[0].insert(0, fmt::format("trap : {}; ", job.warning_signal));
    work.arguments.insert(work.arguments.begin(), {deploy::shell_program(), "-c"});
  }
  if (job.is_mpi) work.arguments = mpi_command(std::move(work.arguments));
  work.program = work.arguments[0];
  work.has_setup = !formats::trimmed(job.setup).empty();
  if (work.has_setup) {
    const auto setup =
        job.is_array ? formats::expand_code(job.setup, values, command.variables) : job.setup;
    work.arguments = {deploy::shell_program(), "-c", with_setup(setup, work.arguments)};
  }

  auto variables = default_variables(granted, place);
  // A step reads submit files, whose $ENV(PWD) is the submitter's.
  variables.push_back("PWD=" + (job.is_step() ? job.folder : work.folder));
  for (const auto& variable : added) variables.push_back(expanded(variable));
  variables.insert(variables.end(), command.variables.begin(), command.variables.end());
  std::ranges::move(fixed_variables(granted, attempt, place), std::back_inserter(variables));
  work.environment = merged_environment(inherited, variables);

  if (!is_anothers(job.output)) work.output = expanded(job.output);
  if (!is_anothers(job.error_output)) work.error_output = expanded(job.error_output);
  for (const auto& path : all_expanded(job.checkpoints))
    work.checkpoints.push_back(checkpoint_name(folder, path));
  auto files = plan_files(of, attempt, folder, outputs, work);
  if (files) {
    name_inputs(*files, folder, inputs);
    files->program_folder = program_folder;
    files->brings = files->brings || !program_folder.empty();
  }
  return {std::move(work), std::move(files)};
}

}  // namespace faust::agent
