#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "framework/batch/parsing.hpp"
#include "framework/formats/shell_words.hpp"
#include "framework/formats/text.hpp"

// OpenPBS and PBS Professional. Their JSON is invalid for some values, so the long format is read.
namespace faust::batch {
namespace {

using formats::split;
using formats::trimmed;

// Units are binary, and a word is eight bytes. 0 if it is no size.
std::int64_t bytes_in(std::string_view text) {
  const auto unit =
      formats::lower_case(text.substr(std::min(text.find_first_not_of("0123456789"), text.size())));
  const auto power = unit.empty() ? 0 : std::string_view("kmgtp").find(unit[0]) + 1;
  const auto shift = power * 10 + (unit.ends_with('w') ? 3 : 0);
  const auto number = leading_number(text).value_or(0);
  return number < (INT64_MAX >> shift) ? number << shift : 0;
}

std::optional<double> seconds_in(std::string_view clock) {
  double seconds = 0;
  for (const auto part : split(clock, ':')) {
    const auto number = leading_number(part);
    if (!number) return std::nullopt;
    seconds = seconds * 60 + static_cast<double>(*number);
  }
  return seconds;
}

struct record {
  std::string name;
  variables attributes;
  std::string operator[](const std::string& key) const { return value_of(attributes, key); }
};

// Each is a heading, indented attributes, and an empty line. A tab continues the line before.
std::vector<record> records_in(const std::string& program, const std::string& output,
                               std::string_view heading) {
  std::vector<record> all;
  std::string* value = nullptr;
  for (const auto line : split(output, '\n')) {
    if (line.starts_with('\t') && value != nullptr) {
      *value += line.substr(1);
      continue;
    }
    value = nullptr;
    const auto equals = line.find(" = ");
    if (!line.starts_with(' ') && !line.empty() && line.starts_with(heading)) {
      all.push_back({std::string(trimmed(line.substr(heading.size()))), {}});
    } else if (!all.empty() && line.starts_with("    ") && equals != std::string_view::npos) {
      const auto [place, is_new] =
          all.back().attributes.emplace(trimmed(line.substr(0, equals)), line.substr(equals + 3));
      if (is_new) value = &place->second;
    }
  }
  if (all.empty() || !output.ends_with("\n\n")) throw_unreadable(program, output);
  return all;
}

std::vector<record> ask(const runner& run, const words& command, std::string_view heading) {
  return records_in(command[0], output_of(run, command), heading);
}

record server_status(const runner& run) { return ask(run, {"qstat", "-B", "-f"}, "Server: ")[0]; }

bool is_job_id(std::string_view word) {
  const auto dot = word.find('.');
  return dot != std::string_view::npos &&
         formats::is_digits(word.substr(0, std::min(dot, word.find('[')))) &&
         word.find(' ') == std::string_view::npos && formats::printable(word) == word;
}

// The user's arguments, with those taken out that qsub would not merge with FAUST's own.
struct choices {
  std::string queue;
  variables chunk;
  words place;
  words exported;
  words others;

  explicit choices(const words& arguments) {
    for (std::size_t n = 0; n < arguments.size(); ++n) {
      const auto& word = arguments[n];
      const char letter = word.size() > 1 && word[0] == '-' ? word[1] : ' ';
      if (word == "-V" || word == "-h" || word == "-f") {
        others.push_back(word);
      } else if (mentions("CIJNRSXejmoruz", {{&letter, 1}})) {
        refuse_argument(word, "");
      } else if (mentions("AMPWacklpqv", {{&letter, 1}}) &&
                 (word.size() > 2 || n + 1 < arguments.size())) {
        take_option(word.substr(0, 2), word.size() > 2 ? word.substr(2) : arguments[++n]);
      } else {
        throw invalid_input(
            formats::in_quotes(word) +
            " is no option of qsub, or lacks its value; write them as in: -A project");
      }
    }
  }

  void take_option(const std::string& flag, const std::string& value) {
    if (flag == "-W" && mentions(formats::lower_case(value), {"block=", "interactive="}))
      refuse_argument(value, "");
    if (flag == "-k" && !mentions(value, {"d"})) refuse_argument("-k " + value, "use -k oed");
    if (flag == "-q") {
      if (mentions(value, {"@"})) refuse_argument(value, "name the server in PBS_SERVER");
      queue = value;
    } else if (flag == "-v") {
      exported.push_back(value);
    } else if (flag == "-l") {
      // A comma within quotes belongs to the value.
      std::string item;
      for (const auto piece : split(value, ',')) {
        item.append(item.empty() ? "" : ",").append(piece);
        if (std::ranges::count(item, '"') % 2 == 0) take_resource(std::exchange(item, ""));
      }
      if (!item.empty()) take_resource(item);
    } else {
      others.insert(others.end(), {flag, value});
    }
  }

  void take_resource(const std::string& item) {
    const auto name = formats::lower_case(trimmed(split(item, '=')[0]));
    const auto value = item.substr(item.find('=') + 1);
    if (is_among(name, "walltime,min_walltime,max_walltime,nodes,nodect"))
      refuse_argument(item, "");
    if (name == "select") {
      for (const auto part : split(value, ':')) take_for_chunk(part);
    } else if (name == "place") {
      for (const auto part : split(value, ':')) {
        if (is_among(part, "free,pack,vscatter")) refuse_argument(item, "use place=scatter");
        if (part != "scatter") place.emplace_back(part);
      }
    } else if (is_among(name, "ncpus,mem,vmem,ngpus,mpiprocs,ompthreads,arch,host,vnode")) {
      take_for_chunk(item);
    } else {
      others.insert(others.end(), {"-l", item});
    }
  }

  void take_for_chunk(std::string_view item) {
    if (item == "1") return;
    const auto equals = item.find('=');
    if (equals == std::string_view::npos || mentions(item, {"+", "mpiprocs="}))
      refuse_argument(std::string(item), "describe one node, as in -l select=ncpus=8:model=rome");
    chunk[std::string(trimmed(item.substr(0, equals)))] = item.substr(equals + 1);
  }

  void require(const std::string& resource, const std::string& amount) {
    if (!chunk.emplace(resource, amount).second)
      throw refusal(resource + " is set both by FAUST's option and in qsub's arguments; drop one");
  }
};

bool is_down(const record& node) {
  return mentions(node["state"],
                  {"down", "offline", "unknown", "stale", "unresolvable", "maintenance"});
}

// A job that asks for one core is confined to it where cgroups are used, even on a node of its own.
int fewest_cores(const runner& run, const std::string& queue) try {
  const auto nodes = ask(run, {"pbsnodes", "-a"}, "");
  const bool has_own = !queue.empty() && std::ranges::any_of(nodes, [&](const record& node) {
    return node["queue"] == queue;
  });
  std::set<int> counts;
  for (const auto& node : nodes) {
    if (!is_down(node) && (!has_own || node["queue"] == queue))
      counts.insert(count_in(node["resources_available.ncpus"]));
  }
  counts.erase(0);
  return counts.empty() ? 1 : *counts.begin();
} catch (const error&) {
  return 1;  // some sites keep pbsnodes from users
}

words submission(const runner& run, const request& wanted) {
  choices user(wanted.arguments);
  const auto& queue = wanted.partition.empty() ? user.queue : wanted.partition;
  if (wanted.cores) user.require("ncpus", std::to_string(*wanted.cores));
  if (wanted.memory) user.require("mem", fmt::format("{}mb", mebibytes(*wanted.memory)));
  if (wanted.gpus.value_or(0) > 0) user.require("ngpus", std::to_string(wanted.gpus.value_or(0)));
  // No variable of PBS's tells memory or GPUs, and NCPUS follows ompthreads.
  user.exported.push_back(fmt::format("FAUST_PBS_CORES={},FAUST_PBS_MEMORY={}b,FAUST_PBS_GPUS={}",
                                      count_in(value_of(user.chunk, "ncpus")),
                                      bytes_in(value_of(user.chunk, "mem")),
                                      count_in(value_of(user.chunk, "ngpus"))));
  if (wanted.nodes > 1 && !mentions(wanted.script, {"'", "\"", "\\", "\n"}))
    user.exported.push_back("FAUST_PBS_SCRIPT='" + wanted.script + "'");
  if (!user.chunk.contains("ncpus")) {
    user.require("ncpus", std::to_string(fewest_cores(run, queue)));
    std::erase_if(user.place,
                  [](const auto& part) { return is_among(part, "shared,excl,exclhost"); });
    user.place.emplace_back("exclhost");
  }
  user.require("mpiprocs", "1");  // pbsdsh starts a process for each
  user.place.insert(user.place.begin(), "scatter");
  auto select = fmt::format("select={}", wanted.nodes);
  for (const auto& [name, value] : user.chunk) select += fmt::format(":{}={}", name, value);

  // -f keeps qsub from leaving a daemon behind, and -C from reading directives in the script.
  words command{"qsub", "-f",
                "-C",   "",
                "-N",   wanted.tag,
                "-r",   "n",
                "-m",   "n",
                "-S",   "/bin/sh",
                "-j",   "oe",
                "-o",   wanted.output,
                "-l",   select,
                "-l",   "place=" + formats::joined(user.place, ":"),
                "-l",   "walltime=" + clock_time(wanted.walltime),
                "-v",   formats::joined(user.exported, ",")};
  if (!queue.empty()) command.insert(command.end(), {"-q", queue});
  command.insert(command.end(), user.others.begin(), user.others.end());
  command.push_back(wanted.script);
  return command;
}

words ids_of(const runner& run, const std::string& user) {
  const words command{"qselect", "-u", user};
  const auto answer = run(command);
  if (answer.exit_code != 0 || (answer.out.empty() && mentions(answer.err, {"qselect"})))
    throw error(complaint_of(command, answer));
  words ids;
  for (const auto line : split(answer.out, '\n')) {
    if (is_job_id(line)) ids.emplace_back(line);
  }
  if (!answer.out.empty() && (ids.empty() || !answer.out.ends_with('\n')))
    throw_unreadable("qselect", answer.out);
  return ids;
}

listed_job job_from(const record& found) {
  using enum listed_job::phase;
  const auto state = found["job_state"];
  listed_job job{found.name, found["Job_Name"], queued, formats::printable(found["comment"]), {}};
  if (job.tag.empty() || state.size() != 1)
    throw error("qstat gave no name or state for " + found.name);
  // One that is exiting has its nodes yet, and its output is still to come.
  if (is_among(state, "R,B,S,U,E")) {
    job.state = running;
    if (const auto limit = seconds_in(found["Resource_List.walltime"]))
      job.left = std::max(0.0, *limit - seconds_in(found["resources_used.walltime"]).value_or(0));
  } else if (is_among(state, "F,X")) {
    job.state = ended;
  } else if ((state == "H" && found["depend"].empty()) || job.reason.starts_with("Can Never Run")) {
    job.state = stuck;
    if (job.reason.empty())
      job.reason = "held, Hold_Types = " + formats::printable(found["Hold_Types"]);
  }
  return job;
}

bool says_gone(std::string_view line) {
  return mentions(line, {"Unknown Job Id", "Job has finished"});
}

// Sites tie nodes to a queue by the node's own attribute, or by a list that they call Qlist.
bool serves(const record& node, const record& queue) {
  if (queue["queue_type"] == "Route") return true;
  if (queue["hasnodes"] == "True" || !node["queue"].empty()) return node["queue"] == queue.name;
  const auto wanted = queue["default_chunk.Qlist"];
  return wanted.empty() || is_among(wanted, node["resources_available.Qlist"]);
}

void add_node(census& to, const record& node) {
  const node_shape shape{count_in(node["resources_available.ncpus"]),
                         bytes_in(node["resources_available.mem"]),
                         count_in(node["resources_available.ngpus"])};
  to.largest = {std::max(to.largest.cores, shape.cores), std::max(to.largest.memory, shape.memory),
                std::max(to.largest.gpus, shape.gpus)};
  ++to.total;
  if (is_down(node)) {
    ++to.down;
  } else if (!node["jobs"].empty() || mentions(node["state"], {"busy", "exclusive"})) {
    ++to.busy;
  }
}

int nodes_awaited(std::string_view table, const std::string& queue) {
  constexpr std::size_t columns = 11;
  constexpr std::size_t width = 15;  // of a queue's name, which may be cut to end in a star
  int sum = 0;
  for (const auto line : split(table, '\n')) {
    auto cells = split(line, ' ');
    std::erase(cells, "");
    if (cells.size() < columns || cells[cells.size() - 2] != "Q") continue;
    if (cells[2] == queue.substr(0, width) || cells[2] == queue.substr(0, width - 1) + "*")
      sum = std::min(sum + count_in(cells[cells.size() - 6]), 1'000'000'000);
  }
  return sum;
}

// pbsdsh hands on nothing of the script's environment. That goes by a file, as arguments are
// public.
constexpr std::string_view launcher =
    R"sh(faust_start='[ "$FAUST_PBS_CORES" != 0 ] || FAUST_PBS_CORES=$(unset OMP_NUM_THREADS OMP_THREAD_LIMIT; nproc)
exec "$@"'
FAUST_PBS_NODES=$(awk '!seen[$0]++ { printf "%s%s", comma, $0; comma = "," }' "$PBS_NODEFILE")
export FAUST_PBS_NODES
case $FAUST_PBS_NODES in *,*) ;; *) exec /bin/sh -c "$faust_start" sh "$@" ;; esac
faust_saved=${FAUST_PBS_SCRIPT:+$FAUST_PBS_SCRIPT.$PBS_JOBID.env}
trap 'rm -f "$faust_saved"' EXIT
trap 'exit 143' TERM
[ -z "$faust_saved" ] || (
  unset PBS_NODENUM PBS_TASKNUM PBS_MOMPORT PBS_JOBDIR TMPDIR HOSTNAME PWD CUDA_VISIBLE_DEVICES
  umask 077
  export -p >"$faust_saved"
) || :
pbsdsh -- /usr/bin/env "PATH=$PATH" ${LD_LIBRARY_PATH:+"LD_LIBRARY_PATH=$LD_LIBRARY_PATH"} \
  "FAUST_PBS_NODES=$FAUST_PBS_NODES" /bin/sh -c '[ ! -r "$1" ] || command . "$1"; shift
'"$faust_start" sh "$faust_saved" "$@"
)sh";

class pbs_system final : public system {
 public:
  [[nodiscard]] std::string name() const override { return "pbs"; }
  [[nodiscard]] words programs() const override {
    return {"qsub", "qstat", "qselect", "qdel", "pbsnodes"};
  }
  [[nodiscard]] std::string check(const words& arguments) const override {
    return choices(arguments).queue;
  }

  [[nodiscard]] bool is_stale(const std::string& variable) const override {
    const auto starts = [&](std::string_view start) { return variable.starts_with(start); };
    return std::ranges::any_of(split("PBS_O_,PBS_JOB,PBS_ARRAY_,FAUST_PBS_", ','), starts) ||
           is_among(variable,
                    "PBS_NODEFILE,PBS_NODENUM,PBS_TASKNUM,PBS_MOMPORT,PBS_ENVIRONMENT,"
                    "PBS_QUEUE,PBS_ACCOUNT,PBS_DPREFIX,NCPUS");
  }

  [[nodiscard]] std::string submit(const runner& run, const request& wanted) const override {
    const auto command = submission(run, wanted);
    const auto answer = run(command);
    for (const auto line : split(answer.out, '\n')) {
      if (is_job_id(trimmed(line))) return std::string(trimmed(line));
    }
    if (answer.exit_code == 0) throw_unreadable("qsub", answer.out);
    const auto said = formats::lower_case(answer.err);
    if (!mentions(said, {"qsub"}) ||
        mentions(said, {"connect", "communicat", "end of file", "premature", "protocol",
                        "timed out", "system error", "internal error"}))
      throw error(complaint_of(command, answer));
    throw refusal(complaint_of(command, answer));
  }

  // `qstat -u` cuts names short, so the jobs are chosen first.
  [[nodiscard]] std::vector<listed_job> list(const runner& run,
                                             const std::string& user) const override {
    auto ids = ids_of(run, user);
    // Silence is believed if the server says that it has no jobs at all, or answers between two.
    if (ids.empty() && server_status(run)["total_jobs"] != "0") ids = ids_of(run, user);
    if (ids.empty()) return {};
    words command{"qstat", "-f", "-E"};
    command.insert(command.end(), ids.begin(), ids.end());
    const auto answer = run(command);
    std::set<std::string> missing(ids.begin(), ids.end());
    for (const auto line : split(answer.err, '\n')) {
      if (!says_gone(line)) continue;
      for (const auto word : split(line, ' ')) missing.erase(std::string(word));
    }
    std::vector<listed_job> jobs;
    if (missing.empty()) return jobs;
    if (answer.exit_code != 0 && !says_gone(answer.err)) throw error(complaint_of(command, answer));
    for (const auto& found : records_in("qstat", answer.out, "Job Id: ")) {
      if (missing.erase(found.name) > 0) jobs.push_back(job_from(found));
    }
    if (!missing.empty()) throw error("qstat left out job " + *missing.begin());
    return jobs;
  }

  void cancel(const runner& run, const words& ids) const override {
    if (ids.empty()) return;
    words command{"qdel"};
    command.insert(command.end(), ids.begin(), ids.end());
    const auto answer = run(command);
    // A job that is exiting is in no state to be deleted.
    const auto is_harmless = [](std::string_view line) {
      return says_gone(line) || mentions(line, {"invalid for state of job"});
    };
    if (answer.exit_code != 0 &&
        !std::ranges::all_of(split(trimmed(answer.err), '\n'), is_harmless))
      throw error(complaint_of(command, answer));
  }

  [[nodiscard]] std::vector<census> survey(const runner& run) const override {
    const auto server = server_status(run);
    const auto nodes = ask(run, {"pbsnodes", "-a"}, "");
    const auto waiting = output_of(run, {"qstat", "-i", "-w"});
    std::vector<census> all;
    for (const auto& queue : ask(run, {"qstat", "-Q", "-f"}, "Queue: ")) {
      auto& counted = all.emplace_back();
      counted.partition = queue.name;
      counted.is_default = queue.name == server["default_queue"];
      counted.queued = nodes_awaited(waiting, queue.name);
      counted.time_limit = seconds_in(queue["resources_max.walltime"]);
      if (!counted.time_limit) counted.time_limit = seconds_in(server["resources_max.walltime"]);
      for (const auto& node : nodes) {
        if (serves(node, queue)) add_node(counted, node);
      }
    }
    return all;
  }

  [[nodiscard]] std::string launch_code(const words& command) const override {
    return fmt::format("set -- {}\n{}", formats::quote_words(command), launcher);
  }

  [[nodiscard]] grant granted(const variables& environment) const override {
    const auto value = [&](const std::string& name) { return value_of(environment, name); };
    const auto nodes = value("FAUST_PBS_NODES");
    const auto names = split(nodes, ',');
    const auto index = static_cast<std::size_t>(count_in(value("PBS_NODENUM")));
    grant given{value("PBS_JOBID"),
                std::string(index < names.size() ? names[index] : ""),
                count_in(value("FAUST_PBS_CORES")),
                {},
                devices_in(value("CUDA_VISIBLE_DEVICES"))};
    if (given.job_id.empty() || given.node.empty() || given.cores == 0)
      throw error("this process is not in a PBS job that FAUST submitted");
    if (const auto bytes = bytes_in(value("FAUST_PBS_MEMORY")); bytes > 0) given.memory = bytes;
    // Without its cgroups hook, PBS counts GPUs and does not say which.
    if (!environment.contains("CUDA_VISIBLE_DEVICES")) {
      for (int n = 0; n < count_in(value("FAUST_PBS_GPUS")); ++n)
        given.gpus.push_back(std::to_string(n));
    }
    return given;
  }
};

}  // namespace

const system& pbs() {
  static const pbs_system only;
  return only;
}

}  // namespace faust::batch
