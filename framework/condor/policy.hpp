#pragma once

#include "advert/steps.hpp"
#include "framework/classad/classad.hpp"
#include "framework/condor/settings.hpp"

// What a job's own expressions make of it. Times are seconds since 1970.
namespace faust::condor {

/// What condor_submit gives a job that does not say.
const classad::ad& usual_amounts();
/// The task's attributes, as far as its settings tell them.
classad::ad ad_of(const settings& task);

/// Whether the task's process came to its end by itself.
bool has_exited(const store::outcome& result);
/// Whether it ended in order to have its checkpoint saved.
bool has_checkpointed(const settings& task, const store::outcome& result);
/// How an attempt counts. What HTCondor would hold a job for is a failure, unless a policy could
/// release or remove the job.
store::outcome judge_exit(const settings& task, store::outcome result, double now);

struct periodic_verdict {
  enum class action { none, hold, release, remove, vacate };
  action what = action::none;
  std::string reason = {};
  std::optional<std::int64_t> memory = {};  // that it asks for once it is released
  bool operator==(const periodic_verdict&) const = default;
};

periodic_verdict judge_periodically(classad::ad job, const store::proc_record& state,
                                    double submitted_at, double now);

/// Replaces `$$(NAME)`, `$$(NAME:DEFAULT)` and `$$([EXPR])`. Throws invalid_input.
std::string with_machine_values(const std::string& text, const classad::ad& job,
                                const classad::ad& machine);
/// A string's bytes, or any other value as the language writes it.
std::string plain_text(const classad::value& result);

}  // namespace faust::condor
