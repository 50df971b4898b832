#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "framework/batch/parsing.hpp"
#include "framework/formats/shell_words.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::batch {
namespace {

using phase = listed_job::phase;
using cells = std::vector<std::string_view>;

struct flag {
  std::string_view name;
  char letter = 0;
  std::string_view instead = {};

  // sbatch takes any start of a long name that is the start of no other.
  [[nodiscard]] bool is(std::string_view argument, std::size_t shortest) const {
    if (!argument.starts_with("--"))
      return letter != 0 && argument.starts_with(std::string{'-', letter});
    const auto given = argument.substr(2, argument.find('=') - 2);
    return given.size() >= std::min(shortest, name.size()) && name.starts_with(given);
  }
};

constexpr std::array own_flags{
    flag{"nodes", 'N', "use --nodes or --nodes-per-allocation before the --"},
    flag{"time", 't', "use -t before the --"},
    flag{"job-name", 'J'},
    flag{"output", 'o'},
    flag{"error", 'e'},
    flag{"array", 'a'},
    flag{"clusters", 'M', "add a pool on that cluster's own head node"},
    flag{"wait", 'W'},
    flag{"wrap"},
    flag{"requeue"},
    flag{"help", 'h'},
    flag{"usage"},
    flag{"version", 'V'},
    flag{"test-only"}};

constexpr std::array sizing_flags{flag{"cpus-per-task", 'c'},
                                  flag{"ntasks", 'n'},
                                  flag{"ntasks-per-node"},
                                  flag{"gpus", 'G'},
                                  flag{"gpus-per-node"},
                                  flag{"gpus-per-task"},
                                  flag{"gres"},
                                  flag{"cpus-per-gpu"},
                                  flag{"mincpus"},
                                  flag{"exclusive"},
                                  flag{"oversubscribe", 's'}};

constexpr std::array memory_flags{flag{"mem"}, flag{"mem-per-cpu"}, flag{"mem-per-gpu"}};

// [days-]hours:minutes:seconds or minutes:seconds; else a word, such as "infinite".
std::optional<double> seconds_in(std::string_view text) {
  try {
    return formats::parse_duration(
        fmt::format("{}{}", std::ranges::count(text, ':') == 1 ? "0:" : "", text),
        formats::bare_number::refused);
  } catch (const invalid_input&) {
    return std::nullopt;
  }
}

// The header shows that the program had an answer, even if that is no rows.
std::vector<cells> rows_of(const std::string& program, std::string_view output,
                           std::string_view header, std::size_t columns) {
  std::vector<cells> rows;
  bool has_header = false;
  for (const auto line : formats::split(output, '\n')) {
    if (auto row = formats::split(line, '|'); has_header && row.size() >= columns)
      rows.push_back(std::move(row));
    has_header = has_header || line.starts_with(header);
  }
  if (!has_header || !output.ends_with('\n')) throw_unreadable(program, output);
  return rows;
}

phase phase_of(std::string_view state, std::string_view reason) {
  constexpr std::array<std::string_view, 10> ended{
      "BOOT_FAIL", "CANCELLED",     "COMPLETED", "DEADLINE", "FAILED",
      "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "REVOKED",  "TIMEOUT"};
  if (std::ranges::count(ended, state) > 0) return phase::ended;
  if (mentions(state, {"_HOLD", "SPECIAL_EXIT"})) return phase::stuck;
  if (state != "PENDING")
    return mentions(state, {"CONFIGURING", "REQUEUE"}) ? phase::queued : phase::running;
  return mentions(reason, {"PartitionConfig", "PartitionNodeLimit", "PartitionTimeLimit",
                           "BadConstraints", "InvalidAccount", "InvalidQOS", "NotAllowed",
                           "NeverSatisfied", "PerJob", "PerNode", "QOSMin", "requeued held"})
             ? phase::stuck
             : phase::queued;
}

// As in gpu:2, or gpu:a100:4(S:0-1),mps:400.
int gpus_in(std::string_view resources) {
  std::int64_t count = 0;
  for (const auto one : formats::split(resources, ',')) {
    if (!one.starts_with("gpu:")) continue;
    count += leading_number(formats::split(one.substr(0, one.find('(')), ':').back()).value_or(1);
  }
  return static_cast<int>(std::min<std::int64_t>(count, 1024));
}

void add_nodes(census& into, const cells& row) {
  const auto counts = formats::split(row[1], '/');  // allocated, idle, other, total
  if (counts.size() != 4) throw_unreadable("sinfo", row[1]);
  into.is_default = row[0].ends_with('*');
  into.busy += count_in(counts[0]);
  into.down += count_in(counts[2]);
  into.total += count_in(counts[3]);
  auto& [cores, memory, gpus] = into.largest;
  cores = std::max(cores, count_in(row[2]));
  // A node whose memory was never configured has 1 MiB.
  if (const auto size = leading_number(row[3]); size > 1) memory = std::max(memory, *size << 20U);
  gpus = std::max(gpus, gpus_in(row[5]));
  into.time_limit = seconds_in(row[4]);
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts,
                             [&](std::string_view start) { return text.starts_with(start); });
}

class slurm_system : public system {
 public:
  [[nodiscard]] std::string name() const override { return "slurm"; }
  [[nodiscard]] words programs() const override { return {"sbatch", "squeue", "scancel", "sinfo"}; }

  [[nodiscard]] std::string check(const words& arguments) const override {
    std::string partition;
    for (std::size_t n = 0; n < arguments.size(); ++n) {
      const auto& argument = arguments[n];
      if (n == 0 && !argument.starts_with('-'))
        throw invalid_input(formats::in_quotes(argument) +
                            " is no option of sbatch; write options such as --account=NAME");
      for (const auto& own : own_flags) {
        if (own.is(argument, 5)) refuse_argument(argument, own.instead);
      }
      if (!flag{"partition", 'p'}.is(argument, 4)) continue;
      const auto joined = argument.starts_with("--") ? argument.find('=') + 1 : 2;
      const bool is_apart = joined == 0 || argument == "-p";
      if (!is_apart || n + 1 < arguments.size())
        partition = is_apart ? arguments[n + 1] : argument.substr(joined);
    }
    return partition;
  }

  [[nodiscard]] bool passes_line_ends() const override { return true; }

  [[nodiscard]] bool is_stale(const std::string& variable) const override {
    return !is_among(variable, "SLURM_CONF,SLURM_CONF_SERVER,SLURM_JWT,SLURM_ROOT") &&
           starts_with_any(variable,
                           {"SLURM_", "SLURMD_", "SRUN_", "SQUEUE_", "SINFO_", "SCANCEL_", "PMI_",
                            "PMIX_", "SBATCH_WAIT", "SBATCH_ARRAY", "SBATCH_CLUSTERS"});
  }

  [[nodiscard]] std::string submit(const runner& run, const request& wanted) const override {
    const auto command = command_for(wanted);
    const auto answer = run(command);
    if (answer.exit_code != 0) {
      const auto complaint = complaint_of(command, answer);
      const bool is_unclear =
          mentions(formats::lower_case(complaint),
                   {"timed out", "timeout", "zero bytes", "unexpected message", "reset by peer"});
      if (mentions(complaint, {"unrecognized option", "invalid option", "is ambiguous",
                               "requires an argument", "allow an argument", "Invalid --"}))
        throw refusal(complaint);
      if (is_unclear || answer.exit_code > 1 || answer.err.empty()) throw error(complaint);
      throw refusal(complaint);
    }
    // A site's own wrapper may print more than the id.
    const auto last = formats::split(formats::trimmed(answer.out), '\n').back();
    const auto id = leading_number(formats::split(last, ' ').back());
    if (!id) throw_unreadable("sbatch", answer.out);
    return std::to_string(*id);
  }

  [[nodiscard]] std::vector<listed_job> list(const runner& run,
                                             const std::string& user) const override {
    const auto output = output_of(
        run, {"squeue", "--all", "--user=" + user, "--states=all", "--format=%i|%T|%L|%r|%j"});
    std::vector<listed_job> jobs;
    for (const auto& row : rows_of("squeue", output, "JOBID|", 5)) {
      const auto state = phase_of(row[1], row[3]);
      const bool has_reason = row[3] != "None" && state <= phase::stuck;
      jobs.push_back({std::string(row[0]), std::string(row[4]), state,
                      std::string(has_reason ? row[3] : row[1]),
                      row[1] == "RUNNING" ? seconds_in(row[2]) : std::nullopt});
    }
    return jobs;
  }

  void cancel(const runner& run, const words& ids) const override {
    words command{"scancel", "--quiet"};
    command.insert(command.end(), ids.begin(), ids.end());
    output_of(run, command);
  }

  [[nodiscard]] std::vector<census> survey(const runner& run) const override {
    std::vector<census> all;
    const auto nodes = output_of(run, {"sinfo", "--all", "--exact", "--format=%P|%F|%c|%m|%l|%G"});
    for (const auto& row : rows_of("sinfo", nodes, "PARTITION|", 6)) {
      const std::string name(row[0].substr(0, row[0].find('*')));
      auto same = std::ranges::find(all, name, &census::partition);
      if (same == all.end()) (same = all.emplace(same))->partition = name;
      add_nodes(*same, row);
    }
    const auto waiting = output_of(run, {"squeue", "--all", "--states=pending", "--format=%P|%D"});
    for (const auto& row : rows_of("squeue", waiting, "PARTITION|", 2)) {
      for (auto& one : all) {
        if (is_among(one.partition, row[0])) one.queued += count_in(row[1]);
      }
    }
    return all;
  }

  // With a count of CPUs or GPUs for each task, the step would get no more than one task's.
  [[nodiscard]] std::string launch_code(const words& command) const override {
    return fmt::format(
        "[ \"$SLURM_JOB_NUM_NODES\" -gt 1 ] || exec {0}\n"
        "unset SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK SLURM_TRES_PER_TASK SLURM_GPUS_PER_TASK \\\n"
        "  SLURM_NTASKS_PER_CORE SLURM_NTASKS_PER_GPU SLURM_NTASKS_PER_SOCKET SLURM_GPU_BIND\n"
        "exec srun --nodes=\"$SLURM_JOB_NUM_NODES\" --ntasks=\"$SLURM_JOB_NUM_NODES\" \\\n"
        "  --ntasks-per-node=1 --cpu-bind=none --mpi=none --export=ALL --no-kill \\\n"
        "  --kill-on-bad-exit=0 --wait=0 {0}\n",
        formats::quote_words(command));
  }

  [[nodiscard]] bool is_of_launch(const std::string& variable) const override {
    return starts_with_any(
        variable, {"SLURM_STEP", "SLURM_PROCID", "SLURM_LOCALID", "SLURM_GTIDS", "SLURM_NTASKS",
                   "SLURM_NPROCS", "SLURM_TASK", "SLURM_SRUN_", "SLURM_LAUNCH_", "SLURM_CPU_BIND",
                   "SLURM_DISTRIBUTION", "SLURM_MPI_", "PMI_", "PMIX_"});
  }

  [[nodiscard]] grant granted(const variables& environment) const override {
    const auto text = [&](const char* name) { return value_of(environment, name); };
    grant mine{text("SLURM_JOB_ID"),
               text("SLURMD_NODENAME"),
               count_in(text("SLURM_CPUS_ON_NODE")),
               std::nullopt,
               {}};
    if (mine.job_id.empty() || mine.cores == 0)
      throw error("Slurm has not set SLURM_JOB_ID and SLURM_CPUS_ON_NODE");
    for (const char* name : {"CUDA_VISIBLE_DEVICES", "SLURM_STEP_GPUS", "SLURM_JOB_GPUS"}) {
      if (mine.gpus.empty()) mine.gpus = devices_in(text(name));
    }
    // GPUs that are configured with no device files have only a count.
    const int unnamed =
        mine.gpus.empty() ? std::min(count_in(text("SLURM_GPUS_ON_NODE")), 1024) : 0;
    for (int n = 0; n < unnamed; ++n) mine.gpus.push_back(std::to_string(n));
    for (const auto& [name, times] : {std::pair{"SLURM_MEM_PER_NODE", 1},
                                      {"SLURM_MEM_PER_CPU", mine.cores},
                                      {"SLURM_MEM_PER_GPU", static_cast<int>(mine.gpus.size())}}) {
      const auto size =
          std::min(leading_number(text(name)).value_or(0) * times, std::int64_t{1} << 40U);
      if (size > 0) mine.memory = size << 20U;
    }
    return mine;
  }

 private:
  static words command_for(const request& wanted) {
    std::string output;
    for (const char c : wanted.output) output.append(c == '%' ? 2 : 1, c);
    words command{"sbatch",
                  "--parsable",
                  "--job-name=" + wanted.tag,
                  fmt::format("--nodes={}", wanted.nodes),
                  fmt::format("--time={:.0f}", std::ceil(wanted.walltime / 60)),
                  "--output=" + output,
                  "--no-requeue",
                  "--no-kill"};
    if (!wanted.partition.empty()) command.push_back("--partition=" + wanted.partition);
    if (wanted.cores)
      command.insert(command.end(),
                     {"--ntasks-per-node=1", fmt::format("--cpus-per-task={}", *wanted.cores)});
    if (wanted.memory) command.push_back(fmt::format("--mem={}M", mebibytes(*wanted.memory)));
    if (wanted.gpus > 0) command.push_back(fmt::format("--gres=gpu:{}", *wanted.gpus));
    const auto has = [&](const flag& one) {
      return std::ranges::any_of(wanted.arguments,
                                 [&](const auto& given) { return one.is(given, 6); });
    };
    if (!wanted.cores && std::ranges::none_of(sizing_flags, has)) {
      command.emplace_back("--exclusive");
      // That alone grants only the default memory.
      if (!wanted.memory && std::ranges::none_of(memory_flags, has))
        command.emplace_back("--mem=0");
    }
    command.insert(command.end(), wanted.arguments.begin(), wanted.arguments.end());
    command.push_back(wanted.script);
    return command;
  }
};

}  // namespace

const system& slurm() {
  static const slurm_system only;
  return only;
}

}  // namespace faust::batch
