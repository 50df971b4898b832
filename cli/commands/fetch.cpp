#include <fmt/core.h>

#include "cli/attending.hpp"
#include "cli/commands/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/target.hpp"
#include "cli/terminal.hpp"
#include "cli/wording.hpp"
#include "framework/formats/text.hpp"
#include "framework/job/fetch.hpp"

namespace faust::cli {
namespace {

exit_code fetch(const invocation& line) {
  const auto deadline = deadline_of(line);
  target chosen(line, target::fallback::last_job);
  chosen.start_agent();
  if (line.has("--wait") &&
      !attend(chosen.store, chosen.tasks, deadline, std::chrono::seconds(5), [] {}))
    return conclude(chosen.store, chosen.tasks, std::nullopt);
  auto others = job::count(chosen.store, chosen.tasks);
  others.erase(job::state::done);

  const auto [files, copied, problems] =
      job::fetch(chosen.store, chosen.tasks, line.value("--to").value_or("."));
  if (line.has("--json")) {
    print_json({{"files", files}, {"copied", copied}, {"problems", problems}});
  } else {
    for (const auto& name : files) print_line(formats::printable(name));
    flush_output();
  }
  for (const auto& problem : problems) tell(problem);
  if (!others.empty()) {
    tell(fmt::format(
        "only tasks that are done have outputs, and there are {}{}", counts_text(others),
        job::has_ended(job::summary_of(others)) ? "; `faust logs` has what they printed"
                                                : "; --wait waits for them"));
  } else if (files.empty() && problems.empty()) {
    tell("there is nothing to fetch; a job names its outputs with --out");
  }
  return problems.empty() && others.empty() ? exit_code::success : exit_code::unsuccessful;
}

}  // namespace

command fetch_command() {
  return {"fetch",
          "Bring the output files of done tasks here, and list them",
          "[OPTIONS] [SEL...]",
          command::operand_kind::words,
          {{"--to", "FOLDER", "Put them there [the current folder]"},
           {"--wait", "", "First wait until the tasks have ended"},
           timeout_option,
           app_option,
           json_option},
          "  faust fetch 12\n  faust fetch --wait compose --to results",
          fetch};
}

}  // namespace faust::cli
