#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <pugixml.hpp>

#include "framework/batch/parsing.hpp"
#include "framework/formats/shell_words.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

// Grid Engine grants slots, not nodes. A slot is taken to be a core.
namespace faust::batch {
namespace {

using formats::split;
using formats::trimmed;

// What sites call these resources, the least harmful first: h_vmem also limits address space.
constexpr std::string_view memory_names = "m_mem_free,mem_free,mem,h_rss,virtual_free,h_vmem";
constexpr std::string_view gpu_names = "gpu,gpus,ngpus";

// Capitals are powers of 1024, and small letters of 1000. 0 if it is no amount.
std::int64_t amount_in(std::string_view text) {
  const auto unit =
      text.empty() ? std::string_view::npos : std::string_view("kmgtKMGT").find(text.back());
  const bool is_bare = unit == std::string_view::npos;
  const double scale = is_bare ? 1 : std::pow(unit < 4 ? 1000 : 1024, unit % 4 + 1);
  const auto number =
      formats::real_within(text.substr(0, text.size() - (is_bare ? 0 : 1)), 0, 1e15 / scale);
  return static_cast<std::int64_t>(number.value_or(0) * scale);
}

std::optional<double> seconds_in(std::string_view text) try {
  return formats::parse_duration(text, formats::bare_number::accepted);
} catch (const invalid_input&) {
  return std::nullopt;  // INFINITY
}

// The rest of each line, by its first word.
variables settings_in(std::string_view text) {
  variables all;
  for (const auto line : split(text, '\n')) {
    const auto gap = std::min(line.find(' '), line.size());
    if (gap > 0) all.emplace(line.substr(0, gap), trimmed(line.substr(gap)));
  }
  return all;
}

pugi::xml_document ask(const runner& run, const words& command, const char* root) {
  const auto output = output_of(run, command);
  pugi::xml_document answer;
  if (!answer.load_buffer(output.data(), output.size()) || answer.child(root).empty())
    throw_unreadable(command[0], output);
  return answer;
}

struct choices {
  std::string queue;
  std::string environment;
  std::string slots;  // of the whole job; it may be a range
  variables resources;
  words others;

  explicit choices(const words& arguments) {
    for (auto next = arguments.begin(); next != arguments.end();) {
      const auto& flag = *next++;
      if (is_among(flag,
                   "-N,-o,-e,-j,-r,-m,-S,-C,-b,-t,-tc,-@,-sync,-terse,-verify,-help,-clear,-ckpt"))
        refuse_argument(flag, "");
      if (is_among(flag, "-V,-cwd,-h,-hard,-soft,-notify")) {
        others.push_back(flag);
        if (flag == "-soft" || flag == "-hard") is_soft_ = flag == "-soft";
        continue;
      }
      if (!flag.starts_with('-') || next == arguments.end())
        throw invalid_input(
            formats::in_quotes(flag) +
            " is no option of qsub, or lacks its value; write them as in: -P project");
      const auto& value = *next++;
      take(flag, value);
      if (next == arguments.end()) break;
      if (flag == "-pe" && !next->empty() &&
          next->find_first_not_of("0123456789-") == std::string::npos)
        slots = *next++;
      if (flag == "-binding" && is_among(value, "env,pe,set")) others.push_back(*next++);
    }
  }

 private:
  void take(const std::string& flag, const std::string& value) {
    if (flag == "-w" && is_among(value, "v,p")) refuse_argument("-w " + value, "");
    for (const auto item : split(flag == "-l" && !is_soft_ ? value : std::string_view(), ',')) {
      const auto name = trimmed(split(item, '=')[0]);
      if (name == "h_rt") refuse_argument(std::string(item), "");
      if (!name.empty()) resources[std::string(name)] = item.substr(item.find('=') + 1);
    }
    if (flag == "-pe") {
      environment = value;
    } else if (flag == "-q" && !is_soft_) {
      queue += (queue.empty() ? "" : ",") + value;
    } else {
      others.insert(others.end(), {flag, value});
    }
  }

  bool is_soft_ = false;
};

struct queue_instance {
  std::string queue;
  node_shape shape;
  bool is_busy = false;
  bool is_down = false;
};

std::vector<queue_instance> queue_instances(const runner& run) {
  const auto answer = ask(run, {"qhost", "-xml", "-q"}, "qhost");
  const auto value = [](pugi::xml_node parent, const char* name) -> std::string_view {
    return parent.find_child_by_attribute("name", name).child_value();
  };
  std::vector<queue_instance> all;
  for (const auto host : answer.child("qhost").children("host")) {
    bool is_busy = false;
    for (const auto queue : host.children("queue"))
      is_busy = is_busy || count_in(value(queue, "slots_used")) > 0;
    for (const auto queue : host.children("queue")) {
      const bool is_down =
          value(queue, "state_string").find_first_of("udDEcoCs") != std::string_view::npos;
      all.push_back({queue.attribute("name").value(),
                     {count_in(value(queue, "slots")), amount_in(value(host, "mem_total")), 0},
                     is_busy && !is_down,
                     is_down});
    }
  }
  return all;
}

// An item of a list of queues may have wildcards, and hosts after an @.
bool names_queue(std::string_view list, const std::string& queue) {
  return std::ranges::any_of(split(list, ','), [&](std::string_view item) {
    return ::fnmatch(std::string(split(item, '@')[0]).c_str(), queue.c_str(), 0) == 0;
  });
}

int slots_of_a_whole_node(const runner& run, const std::string& queues) {
  int fewest = 0;
  for (const auto& [queue, shape, is_busy, is_down] : queue_instances(run)) {
    if (shape.cores > 0 && (queues.empty() || names_queue(queues, queue)))
      fewest = fewest == 0 ? shape.cores : std::min(fewest, shape.cores);
  }
  if (fewest == 0)
    throw refusal("qhost shows no node in " +
                  (queues.empty() ? "any queue" : formats::in_quotes(queues)) +
                  "; check the queue's name, or say how many cores to ask for");
  return fewest;
}

// Lower is better, and nothing means that it cannot hold the job.
std::optional<int> rank_of(const variables& environment, int nodes, int cores) {
  const auto rule = value_of(environment, "allocation_rule");
  if (nodes == 1 && rule == "$pe_slots") return 0;
  if (nodes > 1 && value_of(environment, "control_slaves") != "TRUE") return std::nullopt;
  if (rule == std::to_string(cores)) return 1;
  if (nodes == 1 || !is_among(rule, "$fill_up,$round_robin")) return std::nullopt;
  return rule == "$fill_up" ? 2 : 3;
}

words fitting_environments(const runner& run, const std::string& queue, int nodes, int cores) {
  std::multimap<int, std::string> ranked;
  const auto listed = run({"qconf", "-spl"});
  for (const auto& [name, nothing] : settings_in(listed.exit_code == 0 ? listed.out : "")) {
    if (const auto rank =
            rank_of(settings_in(output_of(run, {"qconf", "-sp", name})), nodes, cores))
      ranked.emplace(*rank, name);
  }
  words names;
  for (const auto& [rank, name] : ranked) {
    if (!run({"qselect", "-pe", name, "-q", queue.empty() ? "*" : queue}).out.empty())
      names.push_back(name);
  }
  if (names.empty())
    throw refusal(
        fmt::format("{} has a parallel environment for {} of {}; name one in qsub's arguments, as "
                    "in -pe mpi (qconf -spl lists them), or ask for one core",
                    queue.empty() ? "no queue" : "no queue named " + formats::in_quotes(queue),
                    formats::counted(nodes, "node"), formats::counted(cores, "core")));
  return names;
}

struct resource {
  std::string name;
  std::string consumed = "NO";  // YES is for each slot; there are also JOB and HOST
  [[nodiscard]] bool is_per_slot() const { return !is_among(consumed, "JOB,HOST"); }
};

// The one that the user asks for, or else the first that the site keeps count of.
resource resource_among(std::string_view names, const runner& run, const choices& user) {
  const auto defined = settings_in(output_of(run, {"qconf", "-sc"}));
  resource best;
  for (const auto name : split(names, ',')) {
    const auto columns = formats::split_words(value_of(defined, std::string(name)));
    resource found{std::string(name), columns.size() > 4 ? columns[4] : "NO"};
    if (user.resources.contains(found.name)) return found;
    if (best.name.empty() && found.consumed != "NO") best = std::move(found);
  }
  return best;
}

// Asks for an amount on each node, and leaves it in a variable for granted().
words amount_arguments(const runner& run, const choices& user, std::string_view names,
                       std::int64_t amount, int cores) {
  const auto is_named = [&](const auto& entry) { return is_among(entry.first, names); };
  const auto named = std::ranges::find_if(user.resources, is_named);
  if (amount == 0 && named == user.resources.end()) return {};
  const bool is_memory = names == memory_names;
  auto kind = resource_among(names, run, user);
  const auto told = [&](std::int64_t each) {
    return fmt::format("FAUST_SGE_{}={}{}", is_memory ? "MEMORY" : "GPUS", each,
                       kind.is_per_slot() ? "/slot" : "");
  };
  if (named != user.resources.end()) {
    if (amount > 0)
      throw refusal(kind.name + " is set both by FAUST's option and in qsub's arguments; drop one");
    return {"-v", told(amount_in(value_of(user.resources, kind.name)))};
  }
  const int shares = kind.is_per_slot() ? cores : 1;
  if (is_memory) {
    const auto each = mebibytes((amount - 1) / shares + 1);
    return {"-l", fmt::format("{}={}M", kind.name.empty() ? "mem_free" : kind.name, each), "-v",
            told(each << 20U)};
  }
  if (kind.name.empty())
    throw refusal(
        "this site counts no resource named gpu, gpus or ngpus; ask for GPUs with -l in qsub's "
        "arguments (qconf -sc lists the names)");
  if (amount % shares != 0)
    throw refusal("this site counts GPUs for each slot; ask for as many cores as GPUs");
  return {"-l", fmt::format("{}={}", kind.name, amount / shares), "-v", told(amount / shares)};
}

// Alternatives that differ in their parallel environment, the best first.
std::vector<words> submissions(const runner& run, const request& wanted) try {
  const choices user(wanted.arguments);
  const auto& queue = wanted.partition.empty() ? user.queue : wanted.partition;
  if (wanted.cores && !user.slots.empty())
    throw refusal("cores are set both by FAUST's option and by -pe; drop the number after -pe");
  int cores = wanted.cores.value_or(std::max(1, count_in(user.slots) / wanted.nodes));
  if (!wanted.cores && user.slots.empty()) cores = slots_of_a_whole_node(run, queue);
  const auto slots =
      user.slots.empty() ? std::to_string(std::int64_t{cores} * wanted.nodes) : user.slots;

  // The colon lets the path have colons of its own.
  words command{"qsub",    "-terse",
                "-C",      "",
                "-N",      wanted.tag,
                "-r",      "n",
                "-m",      "n",
                "-b",      "n",
                "-S",      "/bin/sh",
                "-j",      "y",
                "-o",      ":" + wanted.output,
                "-notify", "-hard",
                "-l",      "h_rt=" + clock_time(wanted.walltime)};
  if (!queue.empty()) command.insert(command.end(), {"-q", queue});
  // This refuses a job that no queue could ever run, but also any that asks for a measured value.
  if (!wanted.memory && user.resources.empty()) command.insert(command.end(), {"-w", "e"});
  for (const auto& more :
       {amount_arguments(run, user, memory_names, wanted.memory.value_or(0), cores),
        amount_arguments(run, user, gpu_names, wanted.gpus.value_or(0), cores),
        user.others,
        {wanted.script}})
    command.insert(command.end(), more.begin(), more.end());
  if (slots == "1" && user.environment.empty()) return {command};
  std::vector<words> all;
  for (const auto& name : user.environment.empty()
                              ? fitting_environments(run, queue, wanted.nodes, cores)
                              : words{user.environment}) {
    all.push_back(command);
    all.back().insert(all.back().end() - 1, {"-pe", name, slots});
  }
  return all;
} catch (const error& problem) {
  throw refusal(problem.what());  // nothing has been submitted
}

listed_job job_from(pugi::xml_node entry) {
  using enum listed_job::phase;
  const std::string_view state = entry.child_value("state");
  listed_job job{entry.child_value("JB_job_number"), entry.child_value("JB_name"), queued, "", {}};
  if (!formats::is_digits(job.id) || state.empty())
    throw error("qstat listed a job with no number or state");
  const bool is_pending = mentions(state, {"q"});
  // One that is being deleted may keep its nodes for a while yet.
  if (mentions(state, {"z"}) || (is_pending && mentions(state, {"d"}))) {
    job.state = ended;
  } else if (mentions(state, {"E"}) ||
             (is_pending && mentions(state, {"h"}) && entry.child("predecessor_jobs").empty())) {
    job.state = stuck;
    job.reason = "in state " + formats::printable(state);
  } else if (!is_pending) {
    job.state = running;
    std::tm start{};
    start.tm_isdst = -1;
    const auto limit =
        seconds_in(entry.find_child_by_attribute("hard_request", "name", "h_rt").child_value());
    if (limit && ::strptime(entry.child_value("JAT_start_time"), "%Y-%m-%dT%T", &start) != nullptr)
      job.left =
          std::clamp(*limit - std::difftime(std::time(nullptr), std::mktime(&start)), 0.0, *limit);
  }
  return job;
}

void add_error_reasons(const runner& run, std::vector<listed_job>& jobs) {
  words ids;
  for (const auto& job : jobs) {
    if (mentions(job.reason, {"E"})) ids.push_back(job.id);
  }
  if (ids.empty()) return;
  const auto details = run({"qstat", "-j", formats::joined(ids, ",")}).out;
  auto job = jobs.end();
  for (const auto line : split(details, '\n')) {
    const auto value = trimmed(line.substr(line.find(':') + 1));
    if (line.starts_with("job_number:")) job = std::ranges::find(jobs, value, &listed_job::id);
    if (line.starts_with("error reason") && job != jobs.end())
      job->reason = formats::printable(value);
  }
}

void add_waiting_jobs(const runner& run, std::vector<census>& queues) {
  const auto answer = ask(run, {"qstat", "-xml", "-r", "-s", "p", "-u", "*"}, "job_info");
  for (const auto& found : answer.select_nodes("//job_list[state='qw']")) {
    const std::string_view wanted = found.node().child_value("hard_req_queue");
    const auto queue = std::ranges::find_if(queues, [&](const census& one) {
      return wanted.empty() ? one.is_default : names_queue(wanted, one.partition);
    });
    if (queue == queues.end()) continue;
    const int size = std::max(1, queue->largest.cores);
    queue->queued =
        std::min(queue->queued + (count_in(found.node().child_value("slots")) + size - 1) / size,
                 1'000'000'000);
  }
}

// Grid Engine warns of a kill with USR2, which is passed on as TERM, and of a suspension with USR1.
// It would rerun a script that exits with 99, and keep one that exits with 100.
constexpr std::string_view launcher =
    R"sh(FAUST_SGE_START='trap "" USR1 USR2; eval "exec $FAUST_SGE_COMMAND" & child=$!; )sh"
    R"sh(trap "kill -TERM $child; wait $child; exit 1" USR2; wait $child || exit 1'
export FAUST_SGE_COMMAND FAUST_SGE_START FAUST_SGE_NODE FAUST_SGE_CORES
faust_qrsh=$(command -v qrsh || echo "$SGE_ROOT/bin/$ARC/qrsh")
trap : USR1 USR2
faust_first=
for faust_share in $(
  if [ -r "${PE_HOSTFILE:-}" ]; then cat "$PE_HOSTFILE"; else echo "$(uname -n) ${NSLOTS:-1}"; fi |
    awk '!($1 in slots) { order[n++] = $1 } { slots[$1] += $2 }
      END { for (i = 0; i < n; i++) print order[i] "=" slots[order[i]] }'
); do
  FAUST_SGE_NODE=${faust_share%=*} FAUST_SGE_CORES=${faust_share#*=}
  if [ -z "$faust_first" ]; then
    /bin/sh -c "$FAUST_SGE_START" &
    faust_first=$!
    unset CUDA_VISIBLE_DEVICES
  else
    (
      trap '' USR1 USR2
      exec "$faust_qrsh" -inherit -nostdin -noshell -V "$FAUST_SGE_NODE" /bin/sh -c 'eval "$FAUST_SGE_START"'
    ) &
  fi
done
trap '' USR1 USR2
faust_status=0
wait "$faust_first" || faust_status=1
wait
exit "$faust_status"
)sh";

class grid_engine_system final : public system {
 public:
  [[nodiscard]] std::string name() const override { return "sge"; }
  [[nodiscard]] words programs() const override {
    return {"qsub", "qstat", "qdel", "qconf", "qhost", "qselect"};
  }
  [[nodiscard]] std::string check(const words& arguments) const override {
    return choices(arguments).queue;
  }

  [[nodiscard]] bool is_stale(const std::string& variable) const override {
    const auto starts = [&](std::string_view start) { return variable.starts_with(start); };
    return std::ranges::any_of(split("SGE_O_,SGE_TASK_,SGE_STD,SGE_HGR_,FAUST_SGE_", ','),
                               starts) ||
           is_among(
               variable,
               "JOB_ID,JOB_NAME,JOB_SCRIPT,NSLOTS,NHOSTS,NQUEUES,PE,PE_HOSTFILE,QUEUE,REQNAME,"
               "REQUEST,"
               "RESTARTED,SGE_ACCOUNT,SGE_BINDING,SGE_CWD_PATH,SGE_JOB_SPOOL_DIR,SGE_DEBUG_LEVEL");
  }

  [[nodiscard]] std::string submit(const runner& run, const request& wanted) const override {
    std::string complaint;
    for (const auto& command : submissions(run, wanted)) {
      const auto answer = run(command);
      for (const auto line : split(answer.out, '\n')) {
        if (formats::is_digits(trimmed(line))) return std::string(trimmed(line));
      }
      if (answer.exit_code == 0) throw_unreadable("qsub", answer.out);
      complaint = complaint_of(command, answer);
      if (!mentions(answer.err, {"Unable to run job", "qsub: "}) ||
          mentions(answer.err, {"commlib", "qmaster", "gdi", "GDI"}))
        throw error(complaint);
      if (!mentions(answer.err, {"no suitable queues", "parallel environment"})) break;
    }
    if (mentions(complaint, {"no suitable queues"}))
      complaint +=
          " (ask for fewer cores or nodes, or less time; the argument -w n submits it regardless)";
    throw refusal(complaint);
  }

  [[nodiscard]] std::vector<listed_job> list(const runner& run,
                                             const std::string& user) const override {
    const auto answer = ask(run, {"qstat", "-xml", "-r", "-s", "prs", "-u", user}, "job_info");
    std::vector<listed_job> jobs;
    for (const auto& found : answer.select_nodes("//job_list"))
      jobs.push_back(job_from(found.node()));
    add_error_reasons(run, jobs);
    return jobs;
  }

  void cancel(const runner& run, const words& ids) const override {
    if (ids.empty()) return;
    const words command{"qdel", formats::joined(ids, ",")};
    const auto answer = run(command);
    const auto said = answer.out + answer.err;
    const auto is_harmless = [](std::string_view line) {
      return mentions(line, {"does not exist", "has deleted", "for deletion", "in deletion"});
    };
    if (answer.exit_code != 0 && !std::ranges::all_of(split(trimmed(said), '\n'), is_harmless))
      throw error(complaint_of(command, answer));
  }

  [[nodiscard]] std::vector<census> survey(const runner& run) const override {
    std::vector<census> all;
    for (const auto& [name, shape, is_busy, is_down] : queue_instances(run)) {
      auto queue = std::ranges::find(all, name, &census::partition);
      if (queue == all.end()) {
        const auto limits = value_of(settings_in(output_of(run, {"qconf", "-sq", name})), "h_rt");
        queue = all.insert(queue, {name, false, 0, 0, 0, 0, {}, seconds_in(split(limits, ',')[0])});
      }
      ++queue->total;
      queue->busy += is_busy ? 1 : 0;
      queue->down += is_down ? 1 : 0;
      queue->largest = {std::max(queue->largest.cores, shape.cores),
                        std::max(queue->largest.memory, shape.memory), 0};
    }
    if (all.empty()) return all;
    // A job that names no queue may run in any; the largest stands for them.
    std::ranges::max_element(all, {}, &census::total)->is_default = true;
    add_waiting_jobs(run, all);
    return all;
  }

  [[nodiscard]] std::string launch_code(const words& command) const override {
    return fmt::format("FAUST_SGE_COMMAND={}\n{}",
                       formats::quote_words({formats::quote_words(command)}), launcher);
  }

  [[nodiscard]] grant granted(const variables& environment) const override {
    const auto value = [&](const std::string& name) { return value_of(environment, name); };
    grant given{value("JOB_ID"),
                value("FAUST_SGE_NODE"),
                count_in(value("FAUST_SGE_CORES")),
                {},
                devices_in(value("CUDA_VISIBLE_DEVICES"))};
    if (given.job_id.empty() || given.node.empty() || given.cores == 0)
      throw error("this process is not in a Grid Engine job that FAUST submitted");
    const auto total = [&](std::string_view told) {
      return std::min(amount_in(split(told, '/')[0]), INT64_MAX / given.cores) *
             (told.ends_with("/slot") ? given.cores : 1);
    };
    if (const auto bytes = total(value("FAUST_SGE_MEMORY")); bytes > 0) given.memory = bytes;
    // Grid Engine counts GPUs. Only a site's own scripts say which.
    if (!environment.contains("CUDA_VISIBLE_DEVICES")) {
      const auto count = std::min<std::int64_t>(total(value("FAUST_SGE_GPUS")), 1024);
      for (int n = 0; n < count; ++n) given.gpus.push_back(std::to_string(n));
    }
    return given;
  }
};

}  // namespace

const system& grid_engine() {
  static const grid_engine_system only;
  return only;
}

}  // namespace faust::batch
