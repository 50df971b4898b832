#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/reasons.hpp"
#include "cli/target.hpp"
#include "cli/terminal.hpp"
#include "cli/wording.hpp"
#include "framework/formats/text.hpp"

namespace faust::cli {
namespace {

exit_code why(const invocation& line) {
  target chosen(line, target::fallback::last_job);
  json all = json::array();
  for (const auto& tasks : job::by_job(with_calls(chosen.store, chosen.tasks))) {
    for (const auto& found : reasons_for(chosen.store, tasks)) {
      all.push_back({{"id", tasks[0].row->leader},
                     {"state", found.state},
                     {"tasks", found.tasks},
                     {"code", found.code},
                     {"reason", found.text}});
      const auto how_many =
          job::size_of(tasks) == 1 ? "" : formats::counted(found.tasks, "task") + " ";
      if (!line.has("--json"))
        print_line(
            fmt::format("job {}: {}{}: {}", selector_of(tasks), how_many, found.state, found.text));
    }
  }
  if (line.has("--json")) print_json(all);
  return exit_code::success;
}

}  // namespace

command why_command() {
  return {"why",
          "Say what a job waits for, or why it ended as it did",
          "[OPTIONS] [SEL...]",
          command::operand_kind::words,
          {app_option, json_option},
          "  faust why 12",
          why};
}

}  // namespace faust::cli
