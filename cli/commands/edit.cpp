#include <fmt/core.h>

#include <algorithm>
#include <faust/attribute.hpp>

#include "advert/control.hpp"
#include "cli/commands/commands.hpp"
#include "cli/job_options.hpp"
#include "cli/reasons.hpp"
#include "cli/target.hpp"
#include "cli/terminal.hpp"
#include "cli/wording.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"
#include "framework/job/attributes.hpp"
#include "framework/job/dependencies.hpp"
#include "framework/job/retry.hpp"
#include "framework/job/session.hpp"

namespace faust::cli {
namespace {

store::changes changes_in(const job::description& what) {
  store::new_job parsed;
  for (const auto& name : what.list_attributes())
    job::rule_for(name).apply(what.get_vector_attribute(name), parsed);
  const auto given = [&](const char* name, auto value) {
    return what.has_attribute(name) ? std::optional(value) : std::nullopt;
  };
  store::changes wanted{given(attribute::cores, parsed.needs.cores),
                        given(attribute::memory, parsed.needs.memory),
                        given(attribute::gpus, parsed.needs.gpus),
                        {},
                        given(attribute::priority, parsed.priority),
                        given(attribute::name, parsed.name),
                        given(attribute::walltime, parsed.walltime),
                        given(attribute::time_limit, parsed.time_limit),
                        given(attribute::retries, parsed.retries),
                        given(attribute::max_fails, parsed.max_fails),
                        given(attribute::max_running, parsed.throttle),
                        {},
                        given(attribute::hosts, parsed.hosts),
                        given(attribute::requirements, parsed.requirements),
                        given(attribute::rank, parsed.preference),
                        given(attribute::comm_comp_ratio, parsed.comm_ratio),
                        given(attribute::comm_pattern, parsed.comm_pattern),
                        given(attribute::setup, parsed.setup)};
  for (const auto& resource : what.get_vector_attribute(attribute::named_resources))
    wanted.resources.insert(formats::parse_resource(resource));
  return wanted;
}

void check_hosts(store::client& store, const store::changes& wanted) {
  if (wanted.hosts) job::check_hosts(*wanted.hosts, store::read_hosts(store));
}

exit_code edit(const invocation& line) {
  const auto what = describe_options(line);
  if (what.list_attributes().empty())
    throw invalid_input(
        "say what to change, as in `faust edit 12 --mem 8GB`; see `faust edit --help`");
  auto wanted = changes_in(what);
  target chosen(line, target::fallback::nothing);
  check_hosts(chosen.store, wanted);
  for (const auto& [name, kind] : {std::pair{attribute::after, store::edge_kind::done},
                                   {attribute::after_any, store::edge_kind::any}}) {
    for (const auto& parent : job::with_whole_gangs(
             chosen.store,
             job::select(chosen.store, std::nullopt, what.get_vector_attribute(name))))
      wanted.parents.push_back(job::edge_from(parent, 0, kind));
  }
  const auto changed = store::edit(chosen.store, job::ranges_of(chosen.tasks), wanted);
  const auto counts = job::count(chosen.store, chosen.tasks);
  print_line(fmt::format("edited {}{}", formats::counted(changed, "task"),
                         counts.contains(job::state::running)
                             ? "; those that are running go on as they started"
                             : ""));
  warn_if_unfit(chosen.store, chosen.tasks);
  return exit_code::success;
}

std::vector<store::cause> causes_in(const invocation& line) {
  std::vector<store::cause> causes;
  for (const auto& name : line.values("--cause")) {
    const auto why = store::cause_named(name);
    if (!why) {
      const auto hint = formats::spelling_hint(name, store::cause_names());
      throw invalid_input("--cause: " + formats::in_quotes(name) + " is not a cause" +
                          (hint.empty() ? "; `faust failures` names them" : hint));
    }
    causes.push_back(*why);
  }
  return causes;
}

exit_code retry(const invocation& line) {
  const auto what = describe_options(line);
  const auto causes = causes_in(line);
  target chosen(line, target::fallback::nothing);
  chosen.start_agent();
  if (!what.list_attributes().empty()) {
    const auto wanted = changes_in(what);
    check_hosts(chosen.store, wanted);
    store::edit(chosen.store, job::ranges_of(chosen.tasks), wanted);
  }
  const auto revived = job::retry(chosen.store, chosen.tasks, causes);
  if (revived > 0) {
    print_line(fmt::format("{} will run again", formats::counted(revived, "task")));
    warn_if_unfit(chosen.store, chosen.tasks);
    return exit_code::success;
  }
  for (const auto& some : chosen.tasks) {
    for (const auto& condition : store::read_conditions(chosen.store, some.range())) {
      if (!condition.failed_parent || !causes.empty()) continue;
      tell(
          fmt::format("job {0} cannot run, as its parent {1} failed or was canceled; `faust retry "
                      "{1}` revives both",
                      some.row->leader, *condition.failed_parent));
      return exit_code::unsuccessful;
    }
  }
  print_line(
      (what.list_attributes().empty() ? "nothing to retry: " : "edited, with nothing to retry: ") +
      counts_text(job::count(chosen.store, chosen.tasks)));
  return exit_code::success;
}

std::vector<option> options_for(std::vector<std::string> names) {
  names.insert(names.end(),
               {"--cores", "--mem", "--gpus", "--resource", "--on", "--estimate", "--time-limit",
                "--priority", "--retries", "--max-fails", "--max-running", "--requirements",
                "--rank", "--comm-ratio", "--comm-pattern", "--setup"});
  auto options = job_options(names);
  options.insert(options.end(), {{"--all", "", "All jobs"}, app_option});
  return options;
}

}  // namespace

command edit_command() {
  return {"edit",
          "Change the needs, limits, priority or parents of a job; 0 removes a limit",
          "[OPTIONS] SEL...",
          command::operand_kind::words,
          options_for({"--name", "--after", "--after-any"}),
          "  faust edit 12 --mem 8GB -t 4h\n  faust edit 12.5-9 --priority 10\n  faust edit 14 "
          "--after 13",
          edit};
}

command retry_command() {
  auto options = options_for({});
  options.push_back({"--cause", "CAUSE",
                     "Only tasks that ended for this cause; `success` reruns done ones", "Options",
                     true});
  return {"retry",
          "Run failed and canceled tasks again, and revive what depends on them",
          "[OPTIONS] SEL...",
          command::operand_kind::words,
          options,
          "  faust retry 12\n  faust retry sweep --cause out_of_memory --mem 8GB",
          retry};
}

}  // namespace faust::cli
