#include <fmt/core.h>

#include <algorithm>

#include "advert/process.hpp"
#include "agents/execute/preparation.hpp"
#include "agents/mpi/launch.hpp"
#include "framework/condor/policy.hpp"
#include "framework/condor/quoting.hpp"

namespace faust::agent {
namespace {

namespace key = condor::key;
using condor::settings;

// HTCondor rounds a request up to this, so submit files ask for amounts that no process fits in.
constexpr std::int64_t memory_step = std::int64_t{128} << 20U;

std::int64_t rounded_up(std::int64_t memory) {
  return (memory + memory_step - 1) / memory_step * memory_step;
}

// A job sees its own part of the host, as it does a slot.
classad::ad slot_ad(const store::amounts& needs, const placement& place) {
  auto slot = classad::ad::parse(place.machine_ad());
  slot.set("Cpus", classad::expression::literal(std::max(needs.cores, 1)));
  slot.set("GPUs", classad::expression::literal(needs.gpus));
  slot.set("Memory",
           classad::expression::literal(std::max(rounded_up(needs.memory), memory_step) >> 20U));
  return slot;
}

void fill_in_machine(settings& task, const store::amounts& needs, const placement& place,
                     bool is_sandbox) {
  for (const char* name :
       {key::executable, key::arguments, key::environment, key::input, key::output, key::error}) {
    if (task[name].find("$$(") != std::string::npos)
      task.set(name,
               condor::with_machine_values(task[name], condor::ad_of(task), slot_ad(needs, place)));
  }
  if (is_sandbox || task.has(key::ad)) task.set(key::machine_ad, slot_ad(needs, place).text());
}

std::vector<std::string> variables_for(const settings& task, const store::granted_job& granted,
                                       const std::string& folder, const placement& place) {
  auto variables = default_variables(granted, place);
  const auto& scratch = task[key::scratch];
  for (const char* name : {"TMPDIR=", "TMP=", "TEMP="}) variables.push_back(name + scratch);
  variables.push_back("PWD=" + folder);
  std::ranges::move(task.list(key::variables), std::back_inserter(variables));
  std::ranges::move(condor::parse_environment(task[key::environment]),
                    std::back_inserter(variables));
  variables.insert(variables.end(), {"BATCH_SYSTEM=HTCondor", "_CONDOR_SCRATCH_DIR=" + scratch,
                                     "_CONDOR_JOB_IWD=" + folder, "_CONDOR_SLOT=slot1"});
  if (task.has(key::machine_ad)) {
    variables.push_back("_CONDOR_JOB_AD=" + condor::path_in(scratch, condor::job_ad_name));
    variables.push_back("_CONDOR_MACHINE_AD=" + condor::path_in(scratch, condor::machine_ad_name));
  }
  if (granted.gang) {
    variables.push_back("_CONDOR_PROCNO=" + task[key::index]);
    variables.push_back(fmt::format("_CONDOR_NPROCS={}", granted.gang->hosts.size()));
  }
  return variables;
}

const std::vector<std::string>& bare_environment() {
  static const std::vector<std::string> variables{
      "PATH=/usr/local/bin:/usr/bin:/bin",
      "HOME=" + store::environment_variable("HOME").value_or("/")};
  return variables;
}

// Making and removing a folder costs a tenth of a short job, so one that was left empty is used
// again.
std::shared_ptr<const std::string> borrow_scratch(const placement& place) {
  static std::vector<std::shared_ptr<const std::string>> all;
  const auto unused =
      std::ranges::find_if(all, [](const auto& one) { return one.use_count() == 1; });
  if (unused != all.end()) return *unused;
  return all.emplace_back(std::make_shared<const std::string>(
      fmt::format("{}/sandboxes/scratch-{}", place.agent_folder.native(), all.size())));
}

void move_into_sandbox(settings& task, assignment& work) {
  work.folder = task[key::scratch];
  auto& program = work.arguments[0];
  if (task.has(key::sends_executable)) program = condor::last_name_of(program);
  if (task.has(key::input)) task.set(key::input, condor::last_name_of(task[key::input]));
  const bool is_one_file = work.output == work.error_output;
  for (auto [file, name] :
       {std::pair{&work.output, condor::output_name},
        {&work.error_output, is_one_file ? condor::output_name : condor::error_name}}) {
    if (!file->empty() && !file->starts_with("/dev/")) *file = name;
  }
}

}  // namespace

prepared_task prepare_for_condor(const std::shared_ptr<const store::granted_job>& of,
                                 const store::attempt_key& attempt, int completions,
                                 const placement& place, const std::vector<std::string>& inherited,
                                 const std::vector<std::string>& added) {
  const auto& job = of->job;
  auto task = condor::settings_of(job, attempt.at, of->parameters);
  task.set_number(key::starts, attempt.number);
  task.set_number(key::completions, completions);
  task.set(key::host, place.host);
  task.set_flag(key::logs_submission,
                job.role != store::job_role::none && (attempt.number == 1 || completions > 0));
  auto work = plain_assignment(*of, attempt, place);
  work.is_sandbox =
      task[key::transfer] == "yes" || (task.has(key::transfer) && !runs_in_place(*of, place));
  auto scratch = work.is_sandbox ? nullptr : borrow_scratch(place);
  task.set(key::scratch, scratch ? *scratch : new_sandbox(job, attempt.at, place));
  fill_in_machine(task, of->needs, place, work.is_sandbox);

  work.arguments = condor::parse_arguments(task[key::arguments]);
  work.arguments.insert(work.arguments.begin(), task[key::executable]);
  work.folder = task[key::folder];
  work.output = task[key::output];
  work.error_output = task[key::error];
  if (work.is_sandbox) move_into_sandbox(task, work);
  if (task.has(key::transfer)) work.arguments[0] = condor::path_in(work.folder, work.arguments[0]);
  if (job.is_mpi) work.arguments = mpi_command(std::move(work.arguments));
  work.program = work.arguments[0];
  auto variables = variables_for(task, *of, work.folder, place);
  std::ranges::move(fixed_variables(*of, attempt, place), std::back_inserter(variables));
  if (task.has(key::inherits)) variables.insert(variables.begin(), added.begin(), added.end());
  // What a batch system has set up for its job is for the tasks in it.
  work.environment =
      merged_environment(work.is_on_a_node ? inherited : bare_environment(), variables);
  work.appends = task.has(key::appends) && attempt.number > 1;
  work.memory_limit = rounded_up(work.memory_limit);
  work.stop_signal = static_cast<int>(task.number(key::kill_signal).value_or(work.stop_signal));
  if (const auto grace = task.number(key::grace)) work.grace = static_cast<double>(*grace);
  work.condor = task.packed();

  prepared_task ready{std::move(work), nullptr, std::make_shared<const settings>(std::move(task)),
                      std::move(scratch)};
  if (!ready.work.is_sandbox) return ready;
  auto& files = *(ready.files = std::make_shared<task_files>());
  files.of = of;
  files.key = attempt;
  files.folder = ready.work.folder;
  files.in_place = false;
  files.brings = files.collects = true;
  files.condor = ready.condor;
  files.restores = ready.condor->has(key::checkpoints)
                       ? attempt.number > 1 || attempt.generation > 0
                       : completions > 0;
  return ready;
}

}  // namespace faust::agent
