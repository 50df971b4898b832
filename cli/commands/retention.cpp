#include "advert/views.hpp"
#include "cli/commands/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/terminal.hpp"
#include "framework/formats/units.hpp"

namespace faust::cli {
namespace {

double term_in(const std::string& text) {
  if (text == "forever") return 0;
  const double seconds = formats::parse_duration(text, formats::bare_number::refused);
  if (seconds < 1 || seconds > 3e9) throw invalid_input("write 1s to 90 years, or `forever`");
  return seconds;
}

exit_code retention(const invocation& line) {
  const auto jobs = line.parsed("--jobs", term_in);
  const auto events = line.parsed("--events", term_in);
  store::client store(store::location::from_environment());
  const auto kept = store::set_retention(store, jobs, events);
  if (line.has("--json")) {
    const auto seconds = [](double term) { return term > 0 ? json(term) : json(); };
    print_json({{"jobs_s", seconds(kept.jobs)}, {"events_s", seconds(kept.events)}});
    return exit_code::success;
  }
  print_line(kept.jobs > 0 ? "jobs are purged, with their outputs, " +
                                 formats::format_duration(kept.jobs) + " after they end"
                           : "jobs are kept until `faust purge`");
  print_line("events are kept for " +
             (kept.events > 0 ? formats::format_duration(kept.events) : "ever"));
  return exit_code::success;
}

}  // namespace

command retention_command() {
  return {"retention",
          "Show or set how long the store keeps its history",
          "[OPTIONS]",
          command::operand_kind::none,
          {{"--jobs", "DURATION", "Purge everyone's jobs so long after they end [forever]"},
           {"--events", "DURATION", "Keep the feed of events for so long [7d]"},
           json_option},
          "  faust retention --jobs 90d",
          retention};
}

}  // namespace faust::cli
