#include "cli/job_options.hpp"

#include <algorithm>
#include <faust/attribute.hpp>

#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"
#include "framework/job/attributes.hpp"

namespace faust::cli {
namespace {

using shape = job::attribute_rule::shape;

struct job_option {
  const char* attribute;
  option flag;
};

const std::vector<job_option>& all_options() {
  using namespace attribute;
  static const std::vector<job_option> all{
      {array_indices,
       {"--array", "RANGE", "A task for each index: 1-100, 0-99:2, 1,5-7; %50 runs 50 at once",
        "Many tasks"}},
      {each_line,
       {"--each-line", "FILE", "A task for each line, as {}; - reads standard input",
        "Many tasks"}},
      {csv, {"--csv", "FILE", "A task for each row, with its cells as {column}", "Many tasks"}},
      {max_running, {"--max-running", "N", "Run at most N of the tasks at once", "Many tasks"}},
      {chunk_scheme,
       {"--scheme", "NAME", "Hand the tasks out in chunks, as a loop's: static, gss, hdtss, ...",
        "Many tasks"}},
      {cores, {"-c,--cores", "N", "Cores for each task, and OMP_NUM_THREADS [1]", "Needs"}},
      {memory,
       {"--mem", "SIZE", "Memory for each task, which fails if it uses more: 4GB", "Needs"}},
      {gpus, {"--gpus", "N", "GPUs for each task, in CUDA_VISIBLE_DEVICES", "Needs"}},
      {named_resources,
       {"--resource", "NAME=N", "Something else that the host offers, such as licences", "Needs"}},
      {hosts,
       {"--on", "HOST", "Only on these hosts, sites or pools: node1,node2; * is any", "Needs"}},
      {batch_queue,
       {"--batch", "POOL", "Each task, or the gang, is a batch job of its own in that pool's queue",
        "Needs"}},
      {requirements,
       {"--requirements", "EXPR",
        "Only on hosts for which it is true: 'HasMatlab && Memory > 8000'", "Needs"}},
      {rank,
       {"--rank", "EXPR", "Of the hosts with room, the one for which it is highest", "Needs"}},
      {own_attributes,
       {"--attribute", "NAME=EXPR", "For hosts' requirements and rank to look at", "Needs"}},
      {gang,
       {"--gang", "N", "N tasks that start, fail and retry together; see FAUST_RANK",
        "Communicating"}},
      {mpi,
       {"--mpi", "N", "A gang whose tasks are the N ranks of an Open MPI program",
        "Communicating"}},
      {comm_comp_ratio,
       {"--comm-ratio", "X", "Its time communicating over its time computing, at 1 Gbit/s [0]",
        "Communicating"}},
      {comm_pattern,
       {"--comm-pattern", "KIND",
        "regular, with neighbouring ranks, or irregular, with any [regular]", "Communicating"}},
      {input_files,
       {"--in", "PATH", "A file, folder or glob that it reads; sent to hosts that do not see it",
        "Files"}},
      {output_files,
       {"--out", "PATH", "One that it makes, for its children and `faust fetch`", "Files"}},
      {data_volume,
       {"--data-volume", "SIZE", "How much it hands on; with no --out, that is all it makes",
        "Files"}},
      {walltime,
       {"--estimate", "DURATION", "How long a task takes on a host of speed 1, for the planner",
        "Time"}},
      {time_limit,
       {"-t,--time-limit", "DURATION", "End a task that runs longer: 90s, 1h30m, 01:30:00",
        "Time"}},
      {warning_signal,
       {"--signal", "SIG@DURATION",
        "Send it so long before the limit, or the allocation's end: USR1@5m", "Time"}},
      {after, {"--after", "SEL", "Start when these are all done", "Order"}},
      {after_any,
       {"--after-any", "SEL", "Start when these have all ended, in whatever way", "Order"}},
      {after_each,
       {"--after-each", "SEL", "Start each task when the matching one of SEL is done", "Order"}},
      {priority, {"--priority", "N", "Higher starts first [0]", "Order"}},
      {is_nice, {"--nice", "", "Use only cores that no other task wants, and give way", "Order"}},
      {hold, {"--hold", "", "Start nothing until `faust release`", "Order"}},
      {retries, {"--retries", "N", "Run a failed task up to N more times", "Failure"}},
      {retry_delay,
       {"--retry-delay", "DURATION", "Wait so long before a retry, and twice that before the next",
        "Failure"}},
      {cancel_with,
       {"--cancel-with", "NAME", "Be canceled by `faust cancel --source NAME`", "Failure"}},
      {max_fails,
       {"--max-fails", "N", "Cancel the rest of the array once N tasks have failed", "Failure"}},
      {requeue_exit,
       {"--requeue-exit", "CODE", "Run again after this exit code, using no retry", "Failure"}},
      {no_rerun,
       {"--no-rerun", "", "Fail a task that is lost with its agent, rather than run it again",
        "Failure"}},
      {checkpoint_files,
       {"--checkpoint", "PATH", "A file, folder or glob that its next attempt gets, on any host",
        "Failure"}},
      {checkpoint_every,
       {"--checkpoint-every", "DURATION", "Also save those off the host so often while it runs",
        "Failure"}},
      {name, {"-J,--name", "NAME", "A name to select the job by", "Other"}},
      {key, {"--key", "KEY", "The same key again gives the same job, and runs nothing", "Other"}},
      {working_directory, {"--cwd", "FOLDER", "Run there [the current folder]", "Other"}},
      {environment, {"--env", "NAME=VALUE", "Add to the current environment", "Other"}},
      {setup, {"--setup", "CODE", "Shell code to run first, such as 'module load gcc'", "Other"}},
      {shell, {"--shell", "", "The command is a line of shell code", "Other"}},
      {output,
       {"-o,--output", "FILE", "Write standard output there, rather than to the store", "Other"}},
      {error_output, {"-e,--error", "FILE", "The same for standard error", "Other"}}};
  return all;
}

std::vector<std::string> values_for(const job::attribute_rule& rule,
                                    const std::vector<std::string>& given) {
  if (rule.form == shape::flag) return {"true"};
  if (rule.form == shape::duration)
    formats::parse_duration(given[0], formats::bare_number::refused);
  if (rule.form == shape::size) formats::parse_size(given[0], formats::bare_number::refused);
  const std::string_view name = rule.name;
  if (name == attribute::setup) return {formats::joined(given, " &&\n")};
  if (!name.starts_with(attribute::after)) return given;

  // Slurm's users write 12,13; but in 12.1,3 the comma is between indices.
  std::vector<std::string> selectors;
  for (const auto& list : given) {
    const auto pieces = formats::split(list, ',');
    if (std::all_of(pieces.begin(), pieces.end(), formats::is_digits)) {
      selectors.insert(selectors.end(), pieces.begin(), pieces.end());
    } else {
      selectors.push_back(list);
    }
  }
  return selectors;
}

}  // namespace

std::vector<option> job_options(const std::vector<std::string>& only) {
  std::vector<option> chosen;
  for (auto [name, flag] : all_options()) {
    flag.repeats =
        job::rule_for(name).form == shape::list || std::string_view(name) == attribute::setup;
    if (only.empty() || std::count(only.begin(), only.end(), flag.name()) > 0)
      chosen.push_back(std::move(flag));
  }
  return chosen;
}

job::description describe_options(const invocation& line) {
  job::description what;
  for (const auto& each : all_options()) {
    if (!line.has(each.flag.name())) continue;
    invocation::blame(each.flag.name(), [&] {
      const auto& rule = job::rule_for(each.attribute);
      const auto values = values_for(rule, line.values(each.flag.name()));
      job::check_values(rule, values);
      what.set_attribute(rule.name, values);
    });
  }
  return what;
}

}  // namespace faust::cli
