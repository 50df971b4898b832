#include <fmt/core.h>

#include "framework/condor/proc.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::condor {
namespace {

using classad::expression;

constexpr std::int64_t usual_retries = 2;

struct policy {
  const char* command;
  const char* attribute;
};

// Returns whether it can ever change anything: `periodic_hold = false` is common.
bool add(const command_reader& commands, classad::ad& job, const policy& one, const char* usual) {
  if (const auto given = commands.expression({one.command, one.attribute}))
    job.set(one.attribute, *given);
  const auto* definition = job.find(one.attribute);
  return definition != nullptr && formats::lower_case(definition->text()) != usual;
}

// The three commands for retries are a short way to write on_exit_remove.
bool add_retries(const command_reader& commands, classad::ad& job, proc& task) {
  const auto retries = commands.integer({"max_retries", "JobMaxRetries"}, 0, INT32_MAX);
  const auto success = commands.integer({"success_exit_code", "JobSuccessExitCode"}, 0, 255);
  const auto until = commands.expression({"retry_until"});
  if (!retries && !success && !until) return false;
  if (success > 0) task.own.set_number(key::success_exit, success);
  job.set("JobMaxRetries", expression::literal(retries.value_or(usual_retries)));
  auto text =
      fmt::format("NumJobCompletions > JobMaxRetries || ExitCode =?= {}", success.value_or(0));
  if (until) {
    const bool is_code = classad::evaluate(*until, {}, {}).is(classad::value_kind::integer);
    text += fmt::format(" || {}({})", is_code ? "ExitCode =?= " : "", until->text());
  }
  if (const auto* own = job.find("OnExitRemove")) text += " || (" + own->text() + ")";
  // An undefined clause must not end the retries.
  job.set("OnExitRemove", expression::parse("(" + text + ") =?= true"));
  return true;
}

}  // namespace

void describe_policies(const command_reader& commands, classad::ad& job, proc& task) {
  auto& own = task.own;
  bool at_exit = add(commands, job, {"on_exit_remove", "OnExitRemove"}, "true");
  at_exit |= add(commands, job, {"on_exit_hold", "OnExitHold"}, "false");
  at_exit |= add_retries(commands, job, task);
  bool is_periodic = false;
  for (const policy one : {policy{"periodic_hold", "PeriodicHold"},
                           {"periodic_release", "PeriodicRelease"},
                           {"periodic_remove", "PeriodicRemove"},
                           {"periodic_vacate", "PeriodicVacate"}})
    is_periodic |= add(commands, job, one, "false");
  for (const policy one : {policy{"on_exit_hold_reason", "OnExitHoldReason"},
                           {"on_exit_hold_subcode", "OnExitHoldSubCode"},
                           {"periodic_hold_reason", "PeriodicHoldReason"},
                           {"periodic_hold_subcode", "PeriodicHoldSubCode"}})
    add(commands, job, one, "");
  own.set_flag(key::has_exit_policy, at_exit);
  own.set_flag(key::has_periodic_policy, is_periodic);
  if (!job.attributes().empty()) own.set(key::ad, job.text());

  own.set_number(
      key::checkpoint_exit,
      commands.integer({"checkpoint_exit_code", "my.SuccessCheckpointExitCode"}, 0, 255));
  own.set_number(key::kill_signal, commands.get({"kill_sig"}, formats::parse_signal));
  own.set_number(key::grace, commands.integer({"job_max_vacate_time", "kill_sig_timeout"}, 0, 600));
  const auto shutdown = formats::lower_case(commands.text({"my.ParallelShutdownPolicy"}));
  own.set_flag(key::follows_first,
               task.common.kind == universe::parallel && shutdown != "\"wait_for_all\"");
}

}  // namespace faust::condor
