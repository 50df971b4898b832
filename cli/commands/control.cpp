#include "advert/control.hpp"

#include <fmt/core.h>

#include "advert/calls.hpp"
#include "advert/spaces.hpp"
#include "cli/commands/commands.hpp"
#include "cli/reasons.hpp"
#include "cli/target.hpp"
#include "cli/terminal.hpp"
#include "cli/wording.hpp"
#include "framework/formats/text.hpp"
#include "framework/job/attributes.hpp"
#include "framework/planning/replan.hpp"

namespace faust::cli {
namespace {

using store::action;

exit_code control(const invocation& line, action what, const std::string& past_tense) {
  target chosen(line, target::fallback::nothing);
  // With --all or --app, the user means what can be purged.
  if (what == action::purge && line.operands.empty()) chosen.keep_jobs(true);
  if (what == action::release || what == action::resume) chosen.start_agent();
  const auto changed = store::control(chosen.store, what, job::ranges_of(chosen.tasks));
  if (what == action::release) planning::plan_if_awaited(chosen.store);
  const bool some_stayed = what != action::purge && changed < job::size_of(chosen.tasks);
  print_line(fmt::format(
      "{} {}{}", past_tense, formats::counted(changed, "task"),
      some_stayed ? "; now " + counts_text(job::count(chosen.store, chosen.tasks)) : ""));
  if (what == action::release) warn_if_unfit(chosen.store, chosen.tasks);
  return exit_code::success;
}

exit_code cancel(const invocation& line) {
  const auto source = line.value("--source");
  if (!source) return control(line, action::cancel, "canceled");
  if (!line.operands.empty() || line.has("--all") || line.has("--app"))
    throw invalid_input("--source says which jobs; leave out the others");
  job::check_name("a cancellation source's name", *source);
  store::client store(store::location::from_environment());
  store::cancel_source(store, *source);
  print_line("canceled the jobs of " + *source + ", and any that are submitted with it later");
  return exit_code::success;
}

exit_code purge(const invocation& line) {
  if (!line.has("--objects")) return control(line, action::purge, "purged");
  if (!line.operands.empty() || line.has("--app"))
    throw invalid_input("--objects is for all of them; `faust tuple rm NAME` removes one");
  if (line.has("--all")) control(line, action::purge, "purged");
  store::client store(store::location::from_environment());
  int count = 0;
  for (const auto& [space, tuples, waiters] : store::read_spaces(store)) {
    if (!space.object.empty() && space.job == 0) store::drop_space(store, space.id), ++count;
  }
  print_line("purged " + formats::counted(count, "shared object"));
  return exit_code::success;
}

command control_command(action what, const std::string& name, const std::string& past_tense,
                        const std::string& summary) {
  return {name,
          summary,
          "[OPTIONS] SEL...",
          command::operand_kind::words,
          {{"--all", "", "All jobs"}, app_option},
          fmt::format("  faust {0} 12{1}\n  faust {0} --app mosaic", name,
                      what == action::purge ? "" : " 13.5-9"),
          [=](const invocation& line) { return control(line, what, past_tense); }};
}

}  // namespace

std::vector<command> control_commands() {
  auto canceling = control_command(action::cancel, "cancel", "canceled",
                                   "End tasks with all their processes, and what depends on them");
  canceling.options.push_back(
      {"--source", "NAME", "All that were submitted with --cancel-with NAME"});
  canceling.run = cancel;
  auto purging =
      control_command(action::purge, "purge", "purged",
                      "Remove ended jobs for good, with their output, keys and shared objects");
  purging.options.push_back({"--objects", "", "The shared objects that belong to no job"});
  purging.run = purge;
  return {canceling,
          control_command(action::hold, "hold", "held",
                          "Keep waiting tasks from starting; running ones go on"),
          control_command(action::release, "release", "released", "Let held tasks start"),
          control_command(action::suspend, "suspend", "suspended",
                          "Freeze running tasks, and keep the others from starting"),
          control_command(action::resume, "resume", "resumed", "Let suspended tasks go on"),
          purging};
}

}  // namespace faust::cli
