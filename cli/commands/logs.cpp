#include <algorithm>
#include <climits>

#include "advert/calls.hpp"
#include "cli/attending.hpp"
#include "cli/commands/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/target.hpp"
#include "cli/terminal.hpp"

namespace faust::cli {
namespace {

std::vector<std::string> print_as_json(target& chosen, const job::output_request& request) {
  constexpr std::int64_t largest = std::int64_t{256} << 20U;
  std::vector<std::string> gaps;
  json all = json::array();
  std::int64_t total = 0;
  job::for_each_stream(
      chosen.store, chosen.tasks, request,
      [&](const job::selected& some, const store::stream_record& stream) {
        std::string text;
        std::int64_t offset = 0;
        const auto missing =
            job::copy_stream(chosen.store, stream, offset, [&](std::string_view bytes) {
              if ((total += std::ssize(bytes)) > largest)
                throw invalid_input(
                    "the output is more than the 256 MiB that --json takes; leave out --json");
              text += bytes;
            });
        if (missing) gaps.push_back(*missing);
        all.push_back({{"id", some.row->leader},
                       {"index", some.row->index_at(stream.attempt.at)},
                       {"attempt", stream.attempt.number},
                       {"text", text}});
      });
  print_json(all);
  return gaps;
}

void tell_of_earlier_parts(target& chosen) {
  if (job::size_of(chosen.tasks) != 1 || chosen.tasks[0].row->checkpoints.empty()) return;
  const auto& [row, range] = chosen.tasks[0];
  if (store::read_attempts(chosen.store, row->id, range.lo).size() > 1)
    tell("it went on from a checkpoint; --attempt N has what came before");
}

// A step's own output is its scripts'. That of the last job which it has submitted comes before.
job::selection with_jobs_of_steps(store::client& store, const job::selection& tasks) {
  constexpr int most_branches = 100'000;
  job::selection all;
  for (const auto& some : tasks) {
    auto started = some.row->is_step()
                       ? store::read_branches(store, some.range(), most_branches).first
                       : std::vector<store::task_range>();
    job::selection last;
    for (; last.empty() && !started.empty(); started.pop_back())
      last = job::select_whole(store::find_jobs(store, {{}, started.back().job, {}, {}}));
    if (!last.empty()) std::ranges::move(with_jobs_of_steps(store, last), std::back_inserter(all));
    all.push_back(some);
  }
  return all;
}

exit_code logs(const invocation& line) {
  const auto attempt = line.integer("--attempt", 1, INT_MAX);
  const job::output_request request{
      line.has("--stderr"), attempt ? std::optional(static_cast<int>(*attempt)) : std::nullopt};
  if (line.has("--follow") && (attempt || line.has("--json")))
    throw invalid_input("--follow goes with neither --attempt nor --json");
  target chosen(line, target::fallback::last_job);
  if (line.has("--follow")) {
    if (job::size_of(chosen.tasks) != 1)
      throw invalid_input("--follow takes one task, such as 12.5; `faust watch` follows many");
    chosen.start_agent();
    follow(chosen.store, chosen.tasks[0], store::clock::time_point::max(),
           {{request.errors, print}});
    return exit_code::success;
  }
  chosen.tasks = with_jobs_of_steps(chosen.store, chosen.tasks);
  const auto gaps = line.has("--json")
                        ? print_as_json(chosen, request)
                        : job::copy_output(chosen.store, chosen.tasks, request, print);
  for (const auto& gap : gaps) tell(gap);
  if (!attempt && !line.has("--json")) tell_of_earlier_parts(chosen);
  return gaps.empty() ? exit_code::success : exit_code::unsuccessful;
}

}  // namespace

command logs_command() {
  return {"logs",
          "Write what tasks printed, byte for byte, task after task",
          "[OPTIONS] [SEL...]",
          command::operand_kind::words,
          {{"--stderr", "", "Standard error, rather than standard output"},
           {"-f,--follow", "", "Go on until the task ends"},
           {"--attempt", "N", "An earlier attempt's [the latest]"},
           app_option,
           json_option},
          "  faust logs 12\n  faust logs --stderr 12.5\n  faust logs -f last",
          logs};
}

}  // namespace faust::cli
