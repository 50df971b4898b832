#include "agents/execute/preparation.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "framework/deploy/local_agent.hpp"
#include "framework/formats/placeholders.hpp"
#include "framework/formats/shell_words.hpp"
#include "framework/formats/text.hpp"

namespace faust::agent {
namespace {

// Environment modules and conda define bash functions.
const std::string& shell_program() {
  static const std::string program = ::access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh";
  return program;
}

std::string with_setup(const std::string& setup, const std::vector<std::string>& arguments) {
  // A shell that was not a login shell has no `module` yet.
  constexpr std::string_view find_modules =
      "command -v module >/dev/null || for f in /etc/profile.d/*lmod.sh /etc/profile.d/modules.sh; "
      "do "
      "if [ -r \"$f\" ]; then . \"$f\"; break; fi; done\n";
  const bool uses_modules = setup.find("module") != std::string::npos;
  return fmt::format(
      "{}{{ {}\n}} 3>&- || exit\nprintf {}%s \"$(type -P -- {} 2>/dev/null || command -v -- {})\" "
      ">&3\nexec 3>&-\nexec {}\n",
      uses_modules ? find_modules : "", setup, setup_succeeded,
      formats::quote_words({arguments[0]}), formats::quote_words({arguments[0]}),
      formats::quote_words(arguments));
}

std::vector<std::string> default_variables(const store::granted_job& granted,
                                           const placement& place) {
  std::vector<std::string> variables;
  for (const char* name :
       {"OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS",
        "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS", "JULIA_NUM_THREADS", "RAYON_NUM_THREADS"}) {
    variables.push_back(fmt::format("{}={}", name, granted.needs.cores));
  }
  if (place.gpus) variables.push_back("CUDA_VISIBLE_DEVICES=" + formats::joined(*place.gpus, ","));
  return variables;
}

// Of two variables with one name, the later stays.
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

}  // namespace

assignment prepare(const store::granted_job& granted, const store::attempt_key& attempt,
                   const placement& place, const std::vector<std::string>& inherited,
                   const std::vector<std::string>& added) {
  const store::launch& job = granted.job;
  const formats::bindings values{job.index_at(attempt.at), job.columns,
                                 granted.parameters.row_at(attempt.at)};
  const auto expanded = [&](const std::string& text) {
    return job.is_array ? formats::expand(text, values) : text;
  };
  auto command = formats::expand_command(job.command, job.shell, job.is_array ? &values : nullptr);

  assignment work;
  work.arguments = std::move(command.arguments);
  if (job.shell) {
    // The warning is for the shell's commands; left alone, it would kill the shell itself.
    if (job.warning_signal != 0)
      work.arguments[0].insert(0, fmt::format("trap : {}; ", job.warning_signal));
    work.arguments.insert(work.arguments.begin(), {shell_program(), "-c"});
  }
  work.program = work.arguments[0];
  work.has_setup = !formats::trimmed(job.setup).empty();
  if (work.has_setup) {
    const auto setup =
        job.is_array ? formats::expand_code(job.setup, values, command.variables) : job.setup;
    work.arguments = {shell_program(), "-c", with_setup(setup, work.arguments)};
  }
  work.folder = job.folder_below(expanded(job.subfolder));

  auto variables = default_variables(granted, place);
  variables.push_back("PWD=" + work.folder);
  for (const auto& variable : added) variables.push_back(expanded(variable));
  variables.insert(variables.end(), command.variables.begin(), command.variables.end());
  variables.insert(
      variables.end(),
      {fmt::format("FAUST_JOB_ID={}", job.leader), fmt::format("FAUST_INDEX={}", values.index),
       fmt::format("FAUST_ATTEMPT={}", attempt.number), "FAUST_HOST=" + place.host,
       fmt::format("FAUST_CORES={}", granted.needs.cores),
       fmt::format("{}={}", deploy::agent_mark, place.agent_folder.native())});
  work.environment = merged_environment(inherited, variables);

  work.umask = job.umask;
  work.output = expanded(job.output);
  work.error_output = expanded(job.error_output);
  work.output_spill = place.agent_folder.native() + "/" + store::output_file_name(attempt, false);
  work.error_spill = place.agent_folder.native() + "/" + store::output_file_name(attempt, true);
  work.memory_limit = granted.needs.memory;
  work.time_limit = job.time_limit;
  work.warning_signal = job.warning_signal;
  work.warning_lead = job.warning_lead;
  work.grace = place.grace;
  return work;
}

}  // namespace faust::agent
