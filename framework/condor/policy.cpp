#include "framework/condor/policy.hpp"

#include <fmt/core.h>

#include <cmath>

#include "framework/formats/text.hpp"

namespace faust::condor {
namespace {

using classad::expression;
using store::cause;

constexpr std::int64_t mebibyte = std::int64_t{1} << 20U;
constexpr std::string_view code_mark = " (hold code ";

// HTCondor's numbers for JobStatus and HoldReasonCode.
enum status : int { idle = 1, running = 2, held = 5, suspended = 7 };
enum hold_code : int {
  none = 0,
  by_user = 1,
  by_policy = 3,
  cannot_start = 6,
  output_transfer = 12,
  input_transfer = 13,
  no_folder = 14,
  out_of_resources = 34,
  ran_too_long = 47
};

void set(classad::ad& job, const char* name, std::integral auto number) {
  job.set(name, expression::literal(static_cast<std::int64_t>(number)));
}

void set_time(classad::ad& job, const char* name, double moment) {
  set(job, name, std::llround(moment));
}

classad::value value_of(const classad::ad& job, const std::string& name) {
  const auto* definition = job.find(name);
  return definition == nullptr ? classad::value() : classad::evaluate(*definition, job, {});
}

void add_counts(classad::ad& job, std::int64_t starts, std::int64_t completions) {
  for (const char* name : {"NumJobStarts", "NumShadowStarts", "JobRunCount"})
    set(job, name, starts);
  set(job, "NumJobCompletions", completions);
}

void add_usage(classad::ad& job, std::int64_t peak_memory, double wall) {
  job.set("RemoteWallClockTime", expression::literal(wall));
  if (peak_memory == 0) return;
  set(job, "MemoryUsage", (peak_memory + mebibyte - 1) / mebibyte);
  for (const char* name : {"ResidentSetSize", "ImageSize"}) set(job, name, peak_memory / 1024);
}

void add_exit(classad::ad& job, std::optional<int> exit_code, int signal) {
  job.set("ExitBySignal", expression::literal(signal != 0));
  if (signal != 0) set(job, "ExitSignal", signal);
  if (signal == 0 && exit_code) set(job, "ExitCode", *exit_code);
  set(job, "ExitStatus", signal == 0 ? exit_code.value_or(0) : 0);
}

void add_run(classad::ad& job, double started_at) {
  for (const char* name :
       {"JobCurrentStartDate", "JobCurrentStartExecutingDate", "JobStartDate", "ShadowBday"})
    set_time(job, name, started_at);
}

std::string hold_reason(const std::string& words, int code, std::int64_t subcode) {
  return fmt::format("{}{}{}.{})", formats::printable(words, 1000), code_mark, code, subcode);
}

std::string fired(const classad::ad& job, const std::string& name, const char* command) {
  return fmt::format("its {} is true: {}", command,
                     formats::printable(job.find(name)->text(), 300));
}

std::string reason_from(const classad::ad& job, const std::string& name, const char* command) {
  const auto words = value_of(job, name + "Reason");
  const auto subcode = value_of(job, name + "SubCode");
  return hold_reason(
      words.is(classad::value_kind::string) ? words.bytes() : fired(job, name, command), by_policy,
      subcode.is(classad::value_kind::integer) ? subcode.whole() : 0);
}

void add_hold(classad::ad& job, const std::string& reason) {
  const auto mark = reason.rfind(code_mark);
  char* rest = nullptr;
  const bool is_users = mark == std::string::npos;
  set(job, "HoldReasonCode",
      is_users ? long{by_user} : std::strtol(&reason[mark + code_mark.size()], &rest, 10));
  set(job, "HoldReasonSubCode", is_users ? 0 : std::strtol(rest + 1, nullptr, 10));
  job.set("HoldReason", expression::literal(reason.substr(0, mark)));
}

hold_code code_for(cause why) {
  switch (why) {
    case cause::program_not_found:
    case cause::not_executable:
    case cause::bad_interpreter:
    case cause::launch_failed:
      return cannot_start;
    case cause::output_missing:
    case cause::output_failed:
      return output_transfer;
    case cause::input_failed:
      return input_transfer;
    case cause::folder_not_found:
      return no_folder;
    case cause::out_of_memory:
      return out_of_resources;
    case cause::time_limit:
      return ran_too_long;
    default:
      return none;
  }
}

void apply_exit_policy(const settings& task, store::outcome& result, double now) {
  auto job = ad_of(task);
  add_counts(job, task.number(key::starts).value_or(1),
             task.number(key::completions).value_or(0) + 1);
  add_usage(job, result.peak_memory, result.wall);
  add_exit(job, result.exit_code, result.signal);
  add_run(job, now - result.wall);
  set(job, "JobStatus", int{running});
  set_time(job, "EnteredCurrentStatus", now - result.wall);
  for (const char* name : {"ServerTime", "CompletionDate"}) set_time(job, name, now);
  for (const auto& [name, command] :
       {std::pair{"PeriodicHold", "periodic_hold"}, {"OnExitHold", "on_exit_hold"}}) {
    if (!value_of(job, name).is_true()) continue;
    result.why = cause::held;
    result.message = reason_from(job, name, command);
    return;
  }
  if (value_of(job, "PeriodicRemove").is_true()) {
    result.why = cause::removed;
    result.message = fired(job, "PeriodicRemove", "periodic_remove");
  } else if (value_of(job, "OnExitRemove").as_number() == 0) {
    result.why = cause::requeued;
    result.message = fmt::format("{} {}, and its policy has it run again",
                                 result.signal != 0 ? "signal" : "exit code",
                                 result.signal != 0 ? result.signal : result.exit_code.value_or(0));
  }
}

periodic_verdict released(const classad::ad& job) {
  periodic_verdict verdict{periodic_verdict::action::release};
  if (const auto asked = value_of(job, "RequestMemory").as_number(); asked > 0 && asked < 1e12)
    verdict.memory = static_cast<std::int64_t>(std::ceil(*asked)) * mebibyte;
  return verdict;
}

}  // namespace

const classad::ad& usual_amounts() {
  static const auto amounts = classad::ad::parse(
      "[RequestCpus = 1; RequestDisk = DiskUsage; DiskUsage = 1024; ImageSize = 1024; "
      "ExecutableSize = 1024]");
  return amounts;
}

classad::ad ad_of(const settings& task) {
  auto job = task.has(key::ad) ? classad::ad::parse(task[key::ad]) : classad::ad();
  set(job, "ClusterId", task.number(key::cluster).value_or(0));
  set(job, "ProcId",
      task.number(key::index).value_or(0) - task.number(key::first_index).value_or(0));
  job.set("Iwd", expression::literal(task[key::folder]));
  job.set("Cmd", expression::literal(task[key::executable]));
  if (task.has(key::node)) job.set("DAGNodeName", expression::literal(task[key::node]));
  if (const auto dag = task.number(key::dag)) set(job, "DAGManJobId", *dag);
  if (const auto moment = task.number(key::submitted_at)) set(job, "QDate", *moment);
  for (const auto& [name, usual] : usual_amounts().attributes()) {
    if (job.find(name) == nullptr) job.set(name, usual);
  }
  if (const auto starts = task.number(key::starts))
    add_counts(job, *starts, task.number(key::completions).value_or(0));
  return job;
}

bool has_exited(const store::outcome& result) {
  return result.why == cause::success || result.why == cause::exit_code ||
         result.why == cause::signal;
}

bool has_checkpointed(const settings& task, const store::outcome& result) {
  return (has_exited(result) || result.why == cause::preempted) && result.signal == 0 &&
         result.exit_code && task.number(key::checkpoint_exit) == *result.exit_code;
}

store::outcome judge_exit(const settings& task, store::outcome result, double now) {
  if (has_exited(result) && has_checkpointed(task, result)) {
    result.why = cause::preempted;
    result.message = fmt::format("exit code {}, for its checkpoint", *result.exit_code);
  } else if (const auto code = code_for(result.why); code != none) {
    if (!task.has(key::has_periodic_policy)) return result;
    const auto job = ad_of(task);
    if (job.find("PeriodicRelease") == nullptr) return result;
    result.message = hold_reason(result.message, code, 0);
    result.why = cause::held;
  } else if (has_exited(result) && task.has(key::follows_first) && task.number(key::index) > 0) {
    result.why = cause::success;
  } else if (has_exited(result)) {
    if (const auto good = task.number(key::success_exit); good && result.signal == 0)
      result.why = result.exit_code == *good ? cause::success : cause::exit_code;
    if (task.has(key::has_exit_policy) || task.has(key::has_periodic_policy))
      apply_exit_policy(task, result, now);
  }
  return result;
}

periodic_verdict judge_periodically(classad::ad job, const store::proc_record& state,
                                    double submitted_at, double now) {
  using action = periodic_verdict::action;
  const status standing = state.state == "held"        ? held
                          : state.state == "running"   ? running
                          : state.state == "suspended" ? suspended
                                                       : idle;
  set(job, "JobStatus", int{standing});
  set(job, "NumHolds", state.holds);
  set_time(job, "QDate", submitted_at);
  set_time(job, "ServerTime", now);
  set_time(job, "EnteredCurrentStatus", now - state.age);
  add_counts(job, state.starts, state.completions);
  add_usage(job, state.peak_memory, state.wall + (standing == running ? state.age : 0));
  add_exit(job, state.exit_code, state.signal);
  if (standing == running) add_run(job, now - state.age);
  if (standing == held) add_hold(job, state.hold_reason);

  if (standing != held && value_of(job, "PeriodicHold").is_true())
    return {action::hold, reason_from(job, "PeriodicHold", "periodic_hold")};
  if (standing == held && !state.hold_reason.empty() && value_of(job, "PeriodicRelease").is_true())
    return released(job);
  if (value_of(job, "PeriodicRemove").is_true()) return {action::remove};
  if (standing == running && value_of(job, "PeriodicVacate").is_true()) return {action::vacate};
  return {};
}

std::string with_machine_values(const std::string& text, const classad::ad& job,
                                const classad::ad& machine) {
  std::string result;
  std::size_t from = 0;
  for (std::size_t at = 0; (at = text.find("$$(", from)) != std::string::npos;) {
    const bool is_expression = text.compare(at + 3, 1, "[") == 0;
    const auto end = text.find(is_expression ? "])" : ")", at);
    if (end == std::string::npos) break;
    const auto start = at + (is_expression ? 4 : 3);
    const auto inside = text.substr(start, end - start);
    const auto colon = is_expression ? std::string::npos : inside.find(':');
    const auto parsed = expression::parse(inside.substr(0, colon));
    const auto found = is_expression ? classad::evaluate(parsed, job, machine)
                                     : classad::evaluate(parsed, machine, job);
    const bool is_known =
        !found.is(classad::value_kind::undefined) && !found.is(classad::value_kind::error);
    if (!is_known && colon == std::string::npos && inside != "DOLLARDOLLAR") {
      throw invalid_input(
          fmt::format("{} has no value on this host; give the host that attribute, or {}",
                      formats::printable(text.substr(at, end + (is_expression ? 2 : 1) - at), 100),
                      is_expression ? "add `?: DEFAULT`" : "write $$(NAME:DEFAULT)"));
    }
    result +=
        text.substr(from, at - from) + (is_known                     ? plain_text(found)
                                        : colon != std::string::npos ? inside.substr(colon + 1)
                                                                     : "$$");
    from = end + (is_expression ? 2 : 1);
  }
  return result + text.substr(from);
}

std::string plain_text(const classad::value& result) {
  return result.is(classad::value_kind::string) ? result.bytes() : result.text();
}

}  // namespace faust::condor
